import numpy as np

from course_tools.authoring.exercise import Function, case

KEY = Function(
    "softcap",
    minutes=3,
    section="Softcap",
    groups={"the usual cap": 1, "other caps": 0.5},
    hints=[
        "`tanh` leaves small numbers nearly alone, and levels off at 1.",
        "Shrink the logits so that `cap` becomes 1, and afterwards undo that.",
        "Divide by the cap, apply `np.tanh`, and multiply by the cap.",
    ],
)


@KEY.cases
def _(rng):
    yield case("small logits", "the usual cap", rng.normal(size=4))
    yield case("large logits", "the usual cap", rng.uniform(10, 40, (2, 4)) * [1, -1, 1, -1])
    yield case("huge logits", "the usual cap", np.array([-20_000.0, 20_000.0]))
    yield case(
        "a cap of about 2", "other caps", 3 * rng.normal(size=(2, 1, 3)), rng.uniform(1.5, 3)
    )
    yield case("a cap of 50", "other caps", 50 * rng.normal(size=5), cap=50.0)


KEY.mistake(
    "not_divided",
    "The logits go into the `tanh` at full size, so multiplying by `cap` makes a small one `cap` "
    "times larger. What must happen to it before the `tanh`?",
    {"cap * np.tanh(logits / cap)": "cap * np.tanh(logits)"},
)
KEY.mistake(
    "not_multiplied",
    "You never scale back up after the `tanh`, whose results lie between -1 and 1.",
    {"cap * np.tanh(logits / cap)": "np.tanh(logits / cap)"},
)
KEY.mistake(
    "plain_tanh",
    "You use no `cap`, inside the `tanh` or outside it. By itself, `tanh` caps at 1.",
    {"cap * np.tanh(logits / cap)": "np.tanh(logits)"},
)
KEY.mistake(
    "scales_swapped",
    "You multiply inside and divide outside, which caps at 1 over `cap`.",
    {"cap * np.tanh(logits / cap)": "np.tanh(logits * cap) / cap"},
)
KEY.mistake(
    "divided_outside",
    "You divide after the `tanh`, so its results only get smaller.",
    {"cap * np.tanh(logits / cap)": "np.tanh(logits) / cap"},
)
KEY.mistake(
    "multiplied_twice",
    "You multiply inside the `tanh` too, so nearly every logit goes straight to the cap.",
    {"cap * np.tanh(logits / cap)": "cap * np.tanh(logits * cap)"},
)
KEY.mistake(
    "cut_off",
    "You cut the logits off at the cap. Beyond it they all become equal, and have no slope to "
    "learn from.",
    {"cap * np.tanh(logits / cap)": "np.clip(logits, -cap, cap)"},
)
BEYOND = "np.where(abs(logits) > cap, cap * np.tanh(logits / cap), logits)"
KEY.mistake(
    "only_beyond_the_cap",
    "You bend only the logits beyond the cap, so the curve jumps there. It applies to all of them.",
    {"cap * np.tanh(logits / cap)": BEYOND},
)
KEY.mistake(
    "cap_fixed",
    "Your cap is always 15, whatever the caller asks for.",
    {"cap * np.tanh(logits / cap)": "15 * np.tanh(logits / 15)"},
)
KEY.mistake(
    "inner_cap_fixed",
    "You always divide by 15, whatever the cap.",
    {"cap * np.tanh(logits / cap)": "cap * np.tanh(logits / 15)"},
)
KEY.mistake(
    "tangent",
    "That is the tangent, which has no bound. It is the hyperbolic one that levels off.",
    {"cap * np.tanh(logits / cap)": "cap * np.tan(logits / cap)"},
)

KEY.trace("large logits", "a cap of about 2")
KEY.step("the logits divided by the cap", "logits / cap", called="scaled z")
KEY.step("the tanh", "np.tanh(logits / cap)", called="tanh t squashed", optional=True)


@KEY.also_right
def _(logits, cap=15.0):
    return cap * (2 * np.exp(-np.logaddexp(0, -2 * logits / cap)) - 1)
