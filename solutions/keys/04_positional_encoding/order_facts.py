from course_tools.authoring.exercise import Value

KEY = Value(
    "order_facts",
    minutes=4,
    section="RoPE",
    points=1,
    options="abcde",
    hints=[
        "For each method, ask what a score can depend on.",
        "Under RoPE a score depends on two contents and one gap. What does each change do to the "
        "gaps?",
        "Recall the two dogs for (a), and the plot of a sliding pair of words for (b) and (c). "
        "For (d) and (e), work out a gap.",
    ],
)

KEY.mistake(
    "bag_missed",
    "Without positions, a token's output depends on which tokens there are and not on where they "
    "stand.",
    "a",
    section="Attention ignores order",
)
KEY.mistake(
    "sinusoids_relative",
    "Two bare rows of sinusoids have a dot product that depends on the gap. Added to words and "
    "projected, they no longer do.",
    "b",
    section="A learned table",
)
KEY.mistake(
    "shift_missed",
    "Moving the whole text turns every query and key by the same extra angle.",
    "c",
)
KEY.mistake("doubling_keeps_gaps", "Doubling the positions doubles the gaps.", "d")
KEY.mistake(
    "own_score_missed",
    "A token's query and its own key are turned by the same angle.",
    "e",
)
