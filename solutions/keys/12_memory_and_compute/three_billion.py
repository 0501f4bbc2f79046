from course_tools.authoring.exercise import Value

GIB = 3e9 / 2**30

KEY = Value(
    "three_billion",
    minutes=3,
    section="Weights",
    groups={"weights": 0.5, "training": 1},
    tolerance=0.05,
    hints=[
        "Work in bytes, and convert at the end.",
        "The 16 in bf16 counts bits. Training keeps several numbers for each parameter.",
        "Training holds the weight, its gradient and Adam's two averages, each in float32. Divide "
        "the bytes by 2 to the 30th.",
    ],
)

KEY.mistake(
    "weights_in_gb",
    "That is in GB, of a billion bytes. A GiB is a little larger.",
    6,
    part="weights",
)
KEY.mistake("weights_in_float32", "That is 4 bytes each, as in float32.", 4 * GIB, part="weights")
KEY.mistake("bits_for_bytes", "The 16 counts bits, and a byte has 8.", 16 * GIB, part="weights")
KEY.mistake(
    "training_in_gb",
    "That is in GB, of a billion bytes. A GiB is a little larger.",
    48,
    part="training",
    section="Training: four copies",
)
KEY.mistake(
    "three_copies",
    "That is three copies. There are the weights, the gradients, and two averages for Adam.",
    12 * GIB,
    part="training",
    section="Training: four copies",
)
KEY.mistake(
    "two_copies",
    "That is 8 bytes a parameter: two copies in float32, or four in bf16. This is four in float32.",
    8 * GIB,
    part="training",
    section="Training: four copies",
)
KEY.mistake(
    "one_copy",
    "That is the weights alone.",
    4 * GIB,
    part="training",
    section="Training: four copies",
)
