from course_tools.authoring.exercise import Written

KEY = Written(
    "why_not_smaller",
    minutes=7,
    section="What each size costs",
    points=3,
    guide="""
        - (0.5 points) Fewer heads save nothing here.
        - (0.5 points) A shorter context saves nothing here.
        - (1 point) The blocks are about 19M of 121M, so half the layers saves under a tenth; the
          embedding and the head are about 102M.
        - (1 point) A remedy that acts on those two: tying, a smaller vocabulary or a narrower
          model.
    """,
    hints=[
        "Count the model first, in millions.",
        "Which of the six sizes appear in the formula at all?",
        "Set the two ends beside the blocks. Then say what each change removes, and name one that "
        "acts on the larger part.",
    ],
)
