from course_tools.authoring.exercise import Value

from ._shared import FFN, NEW, NEW_FFN, OLD

KEY = Value(
    "increase_percent",
    minutes=2,
    section="The trap: nearly right",
    points=1,
    tolerance=0.05,
    follows=["100 * (new_total - layer_total) / layer_total", f"100 * (new_total - {OLD}) / {OLD}"],
    hints=[
        "A percentage increase compares the growth with something. With what?",
        "With the size before the change.",
        "Subtract the old total from the new, divide by the old, and multiply by 100.",
    ],
)

KEY.mistake(
    "over_new_total",
    "You divided the growth by the new total. An increase is measured against the old one.",
    100 * (NEW - OLD) / NEW,
)
KEY.mistake(
    "fraction", "That is a fraction. The question asks for a percentage.", (NEW - OLD) / OLD
)
KEY.mistake(
    "ratio",
    "That is the new total as a percentage of the old. The first 100 of it were there already.",
    100 * NEW / OLD,
)
KEY.mistake(
    "factor", "That is the factor by which the layer grew, and not a percentage.", NEW / OLD
)
KEY.mistake(
    "doubled",
    "That says that the layer about doubled. The FFN did, but it is not the whole layer.",
    100 * (NEW_FFN - FFN) / FFN,
)
KEY.mistake(
    "two_thirds",
    "That is the estimate from the matrices alone, or a rounded one. Use the exact totals.",
    200 / 3 + 0.025,
)
