from course_tools.authoring.exercise import Written

KEY = Written(
    "why_heads",
    minutes=6,
    section="One head is not enough",
    points=3,
    guide="""
        - (1 point) The counts are equal: the heads are runs of columns in the same four matrices.
        - (0.5 points) Heads can learn different things.
        - (0.5 points) The reason: each head has its own softmax, so a token can read different
          tokens for different purposes without blending them.
        - (1 point) A very narrow head cannot tell many keys apart, or: every head adds a map to
          store.
    """,
    hints=[
        "The parameters are the same. What is there eight of?",
        "Recall the verb that wanted both its person and its thing, and the plot of `d_head`.",
        "Go in three steps: the shapes of the matrices; what weights that sum to 1 force on a "
        "single head; what a key of one number can say.",
    ],
)
