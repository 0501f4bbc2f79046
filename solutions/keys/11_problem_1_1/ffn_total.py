from course_tools.authoring.exercise import Value

from ._shared import D, F

KEY = Value(
    "ffn_total",
    minutes=3,
    section="(b) The feed-forward network",
    points=0.5,
    hints=[
        "There are two linear layers. Write down the input and output width of each.",
        "A bias is as long as its layer's output.",
        "Add a matrix of 512 by 2,048 with a bias of 2,048, and a matrix of 2,048 by 512 with its "
        "own bias.",
    ],
)

KEY.mistake("no_biases", "That is the two matrices alone. Each has a bias too.", 2 * D * F)
KEY.mistake(
    "both_biases_wide",
    "You doubled the first layer. The second one's bias is as long as its own output.",
    2 * (D * F + F),
)
KEY.mistake(
    "both_biases_narrow",
    "You gave both biases 512 entries. The first layer has 2,048 outputs.",
    2 * (D * F + D),
)
KEY.mistake("only_up", "That is the way up. There is a way down too.", D * F + F)
KEY.mistake("only_down", "That is the way down. There is a way up too.", D * F + D)
KEY.term("hidden_bias", "the first layer's bias", F)
KEY.term("output_bias", "the second layer's bias", D)
