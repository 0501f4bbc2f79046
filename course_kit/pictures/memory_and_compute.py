"""The pictures and widget of lesson 12."""

from collections.abc import Callable
from typing import Any

from course_kit.configs import count_model
from course_kit.drawing import palette
from course_kit.drawing.bars import stacked_bars
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.controls import choice, steps
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.picture import WIDTH, Picture
from course_lib import counting

GIB = 2**30
_MODELS = ("d20", "d32", "gpt2", "llama-2-7b", "llama-3.1-8b", "llama-3.1-70b")


def cache_picture(n_old: int, n_new: int) -> Picture:
    """Which part of the causal map a step with a cache has to compute."""
    n, cell = n_old + n_new, 30
    canvas, left, top = Canvas(WIDTH, 24 + 30 * n), 90, 22
    canvas.text(left + cell * n_old / 2, 9, "keys in the cache", anchor="middle")
    canvas.text(left + cell * (n_old + n_new / 2), 9, "new", anchor="middle")
    for query in range(n):
        new = query >= n_old
        canvas.text(left - 8, top + (query + 0.5) * cell, f"token {query}", anchor="end", bold=new)
        for key in range(query + 1):
            fill = palette.tint(palette.BLUE, 0.6) if new else palette.tint(palette.GREY, 0.25)
            canvas.rect(
                left + key * cell, top + query * cell, cell, cell, fill, stroke=palette.PAPER
            )
    edge = left + cell * n_old
    canvas.line([(edge, 0), (edge, top + n * cell)], dashed=True)
    canvas.rect(
        left, top + n_old * cell, n * cell, n_new * cell, stroke=palette.INK, stroke_width=2
    )
    x = left + n * cell + 16
    canvas.text(x, top + n_old * cell / 2, "These rows were done before, and cannot change.")
    canvas.text(x, top + (n_old + n_new / 2) * cell, "Only these are computed now.", bold=True)
    return canvas.picture("A cached step is the last rows of the causal map")


def fit_explorer(kv_cache_bytes: Callable[..., Any] = counting.kv_cache_bytes) -> Explorer:
    """Writing and training against a GPU's memory. `kv_cache_bytes` sizes the cache."""
    ledgers = {name: count_model(name) for name in _MODELS}

    def draw(model: str, gpu: int, context: int, batch: int, dtype: str) -> Picture:
        ledger = ledgers[model]
        sizes = ledger.sizes
        shape = sizes.n_layers, sizes.n_kv_heads, sizes.d_head
        cache = float(call_student(kv_cache_bytes, *shape, context, batch, 2, shape=()))
        training = counting.training_memory(ledger, batch, context, "bf16")
        parts: dict[str, list[float]] = {
            "weights": [counting.weight_bytes(ledger, dtype), training["weights"]],
            "gradients": [0, training["gradients"]],
            "Adam": [0, training["adam"]],
            "activations": [0, training["activations"]],
            "KV cache": [max(cache, 0), 0],
        }
        verdicts = [
            "fits" if sum(amounts) <= gpu * GIB else "does not fit"
            for amounts in zip(*parts.values(), strict=True)
        ]
        return stacked_bars(
            ["writing", "training"],
            parts,
            title=f"{model} in {gpu} GiB: writing {verdicts[0]}, and training {verdicts[1]}",
            caption=f"The KV cache takes {counting.format_bytes(cache)}, in 16 bits. "
            "Training keeps float32 weights and bf16 activations. Leave a tenth spare.",
            fmt=counting.format_bytes,
            guides={f"{gpu} GiB": gpu * GIB},
            colours=(palette.BLUE, palette.SKY, palette.GREEN, palette.ORANGE, palette.PURPLE),
            bar_height=56,
        )

    return Explorer(
        "Will it fit on this GPU?",
        [
            "What is the largest batch on which d20 trains in 80 GiB? What fills the memory?",
            "Can llama-3.1-8b write in 24 GiB? With which weights? Can any GPU here train it?",
            "At context 32,768, compare the caches of the 7b and the 8b. The 8b shares KV heads.",
        ],
        {
            "model": choice("model", _MODELS),
            "gpu": steps("GPU (GiB)", [8, 16, 24, 40, 80], 24),
            "context": steps("context", [512, 1024, 2048, 8192, 32768, 131072], 2048),
            "batch": steps("batch", [1, 2, 4, 8, 16, 32, 64], 4),
            "dtype": choice("weights to write", ["fp32", "bf16", "int8"], "bf16"),
        },
        draw,
    )
