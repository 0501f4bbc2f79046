"""Everything that `course count` says about a model, as plain data. `--json` prints this."""

from typing import Any, NamedTuple

from course_lib import counting
from course_lib.counting import Ledger
from course_lib.errors import CourseError

FORMAT = 1
_ROW_KEYS = ("component", "part", "stack", "shape", "bias", "formula", "worked", "tied_to")


class Workload(NamedTuple):
    batch: int
    tokens: int | None  # None: each model's own context
    dtype: str  # of the activations
    fused: bool


def figures(ledger: Ledger, workload: Workload) -> dict[str, Any]:
    batch, _, dtype, fused = workload
    context = ledger.sizes.context
    tokens = workload.tokens or context
    if tokens > context and any(row.component == "positions" for row in ledger.rows):
        raise CourseError(
            f"{ledger.name} has positions for {context:,} tokens, too few for {tokens:,}; "
            "--context enlarges its table."
        )
    return {
        "format": FORMAT,
        "name": ledger.name,
        "architecture": ledger.architecture,
        "total": ledger.total,
        "active": ledger.active,
        "sizes": ledger.sizes._asdict(),
        "breakdown": ledger.summary(),
        "parts": ledger.parts,
        "rows": [
            {key: getattr(row, key) for key in (*_ROW_KEYS, "count", "repeats", "total")}
            for row in ledger.rows
        ],
        "rule_of_thumb": {"count": ledger.rule_of_thumb, "error": ledger.rule_of_thumb_error},
        "workload": workload._replace(tokens=tokens)._asdict(),
        "memory": {
            "weights": {name: counting.weight_bytes(ledger, name) for name in counting.DTYPE_BYTES},
            "training": counting.training_memory(ledger, batch, tokens, dtype, fused),
            "kv_cache": counting.cache_bytes(ledger, batch, tokens),
            "kv_cache_per_token": counting.cache_bytes(ledger, 1, 1),
        },
        "flops_per_token": {
            "forward": counting.forward_flops(ledger, tokens),
            "training": counting.training_flops(ledger, tokens),
        },
        "notes": ledger.notes,
    }
