from course_tools.authoring.exercise import Value

from ._shared import ATTENTION, FFN, NORMS, OLD, D

KEY = Value(
    "layer_total",
    minutes=1,
    section="(c) The norms, and (d) the total",
    points=0.5,
    follows=["attention_total + ffn_total + norms_total"],
    hints=[
        "Is there anything in the layer that parts (a) to (c) have not counted?",
        "Skips, softmax, ReLU and dropout have no parameters.",
        "Add your three answers.",
    ],
)

KEY.mistake("matrices_only", "That is the six matrices, with no biases or norms.", 12 * D * D)
KEY.mistake("no_norms", "That leaves out part (c), or some other four vectors of 512.", OLD - NORMS)
KEY.mistake("norms_twice", "Part (c) has both norms in it already.", OLD + NORMS)
KEY.mistake("six_layers", "That is the paper's whole stack of six layers.", 6 * OLD)
KEY.term("attention", "attention", ATTENTION)
KEY.term("ffn", "the feed-forward network", FFN)
KEY.term("norm", "one LayerNorm", 2 * D)
