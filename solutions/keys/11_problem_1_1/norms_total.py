from course_tools.authoring.exercise import Value

from ._shared import D, F

KEY = Value(
    "norms_total",
    minutes=2,
    section="(c) The norms, and (d) the total",
    points=0.5,
    hints=[
        "What does a LayerNorm learn?",
        "Both norms act on the stream, which is `d_model` wide.",
        "Each of the two has two vectors, with an entry for each channel.",
    ],
)

KEY.mistake(
    "two_vectors",
    "That is two vectors: one whole norm, or two with a gain alone. Both have a gain and a bias.",
    2 * D,
)
KEY.mistake("one_vector", "That is a single gain.", D)
KEY.mistake("scalars", "A gain and a bias have an entry for each channel.", 4)
KEY.mistake("none", "nanochat's norms have no parameters, but a LayerNorm has.", 0)
KEY.mistake(
    "statistics_counted",
    "That is four vectors a norm. The mean and variance are computed from each token, and not "
    "learned.",
    8 * D,
)
KEY.mistake(
    "norm_at_d_ff",
    "The second norm comes after the way down, where the width is 512 again.",
    2 * D + 2 * F,
)
