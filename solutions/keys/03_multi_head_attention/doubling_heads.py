from course_tools.authoring.exercise import Value

KEY = Value(
    "doubling_heads",
    minutes=4,
    section="What heads cost",
    points=1,
    options="abcdef",
    hints=[
        "Write down the shape of every array in the layer, once for each number of heads.",
        "The number of heads comes in only at the split, and is gone again after the merge.",
        "Sort the six into those that belong before the split or after the merge, and those in "
        "between. Then ask whether other softmaxes can give the same numbers.",
    ],
)

KEY.mistake(
    "matrix_grows",
    "`w_q` holds all the heads side by side, and twice the heads are each half as wide.",
    "a",
)
KEY.mistake(
    "divisor_missed",
    "The divisor is the root of one head's width. What happens to that width?",
    "b",
)
KEY.mistake("maps_missed", "Every head has a whole map of its own, however narrow it is.", "c")
KEY.mistake("parameters_grow", "The heads only say where the same four matrices are cut.", "d")
KEY.mistake(
    "output_missed",
    "The same columns now go through other softmaxes. Equal parameters need not compute the same "
    "thing.",
    "e",
)
KEY.mistake(
    "output_grows",
    "The merge puts the heads side by side again, and together they are as wide as before.",
    "f",
)
