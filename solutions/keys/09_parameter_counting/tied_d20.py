from course_tools.authoring.exercise import Value

from ._shared import BLOCKS, NEW, OLD

KEY = Value(
    "tied_d20",
    minutes=3,
    section="Tying, positions, biases and norms",
    groups={"saved": 0.5, "left": 0.5},
    follows={
        "left": [
            "560988160 - tied_d20['saved']",
            "rule_of_thumb(65536, 1280, 20) - tied_d20['saved']",
        ]
    },
    hints=[
        "After tying, how many tables of the vocabulary are there?",
        "One table does both jobs, and the blocks are untouched.",
        "The saving is the size of the head. Take it from d20's total.",
    ],
)

KEY.mistake("both_saved", "That is both tables. One of them has to stay.", 2 * OLD, part="saved")
KEY.mistake("small_vocabulary", "That is the saving with 32,000 tokens.", NEW, part="saved")
KEY.mistake(
    "half_saved",
    "That is half a table. Tying removes one of two whole ones.",
    OLD // 2,
    part="saved",
)
KEY.mistake(
    "no_table_left",
    "That is the blocks alone. The shared table still counts, once.",
    BLOCKS,
    part="left",
)
KEY.mistake(
    "tied_counted_twice", "That counts the shared table twice.", BLOCKS + 2 * OLD, part="left"
)
