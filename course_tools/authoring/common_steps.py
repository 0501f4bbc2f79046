"""Steps that several keys share."""

from collections.abc import Sequence

from course_tools.authoring.exercise import Function

QUERIES, KEYS, VALUES, WEIGHTS = "the queries", "the keys", "the values", "the weights"


def add_projection_steps(key: Function, q: str, k: str, v: str = "") -> None:
    key.step(QUERIES, q, called="q query queries", after=())
    key.step(KEYS, k, called="k key keys", after=())
    if v:
        key.step(VALUES, v, called="v value values", after=())


def add_attention_steps(
    key: Function,
    q: str,
    k: str,
    *,
    after: Sequence[str] = (),
    mask: str = "",
    scores: str = "",
    weights: str = "",
    optional: bool = False,
) -> None:
    """From queries and keys to weights. Give the solution's own variables, where it has them."""
    dots = f"array({q}) @ array({k}).mT"
    scores = scores or f"{dots} / {q}.shape[-1] ** 0.5"
    key.step("the dot products", dots, after=after, optional=True)
    last = "the scores"
    key.step(
        last,
        scores,
        called="scores score s logits scaled wei att sim",
        after=["the dot products"],
        optional=optional,
    )
    if mask:
        scores = f"None if ({mask}) is None else np.where({mask}, array({scores}), -np.inf)"
        key.step(
            "the masked scores",
            scores,
            called="masked scores s wei att",
            after=[last],
            shift=True,
            optional=optional,
        )
        last = "the masked scores"
        scores = f"array({key.steps[-2].forms[0]}) if ({mask}) is None else ({scores})"
    called = "weights weight w probs p alpha a attn att wei"
    key.step(
        WEIGHTS,
        weights or f"softmax(array({scores}))",
        called=called,
        after=[last],
        optional=optional,
    )
