from course_tools.authoring.exercise import Written

KEY = Written(
    "why_two_thirds",
    minutes=6,
    section="(e) Before and after",
    points=3,
    guide="""
        - (1 point) Twice the heads are half as wide (64 to 32), so attention's count is unchanged.
        - (1 point) The FFN's output bias has `d_model` entries and stays, so the FFN is 512 short
          of double.
        - (1 point) The FFN was about two thirds of the layer (8 squares of 12), so doubling it adds
          about two thirds.
    """,
    hints=[
        "Take the three questions in turn, a sentence or two each.",
        "Which arrays have the number of heads in their shape, and which have `d_ff`?",
        "For the estimate, forget biases and norms, and count the matrices in squares of 512 by "
        "512, before and after.",
    ],
)
