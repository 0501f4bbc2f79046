from course_tools.authoring.exercise import Written

KEY = Written(
    "why_it_leaks",
    minutes=6,
    section="The trap: masking with zero",
    points=3,
    guide="""
        One point for each of these.

        - The hidden scores are still in softmax's total, so they change the size of the visible
          weights. "The rows do not sum to 1" alone earns half: it does not say what leaks.
        - A test: change a later token and see whether an earlier output moves.
        - The remedy: set hidden scores to minus infinity, or far below zero, before softmax.
          Dividing each row by its new total also earns the point.
    """,
    hints=[
        "Write out one visible weight as a fraction. Which scores appear in it?",
        "Suppose that a later token's score becomes very large. What happens to the visible "
        "weights?",
        "Go in three steps: where the hidden scores remain, what you would change and what you "
        "would watch, and at which step the mask should act.",
    ],
)
