from course_tools.authoring.exercise import Written

KEY = Written(
    "why_ablate",
    minutes=6,
    section="Switching heads off",
    points=3,
    guide="""
        One point for each of these.

        - A map shows where a head reads, not whether the model uses the result.
        - Other heads may do the same job, and cover for the missing one.
        - Switch off all the high-scoring heads together (half), and compare with as many other
          heads (half).
    """,
    hints=[
        "Look again at the lesson's last bar chart.",
        "How many induction heads did we find?",
        "Go in three steps: what a map leaves out; what the other heads do meanwhile; which heads "
        "to remove, and which to compare them with.",
    ],
)
