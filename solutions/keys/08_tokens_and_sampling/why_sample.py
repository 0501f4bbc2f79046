from course_tools.authoring.exercise import Written

KEY = Written(
    "why_sample",
    minutes=6,
    section="Greedy decoding",
    points=3,
    guide="""
        - (1 point) Greedy text repeats itself or is dull; real text is not the likeliest text.
        - (1 point) In plain sampling the many unlikely tokens add up, and a bad draw stays in the
          context.
        - (1 point) A fixed k is too large where the model is sure and too small where it is not;
          top-p adapts.
    """,
    hints=[
        "Look again at the texts that the lesson's model wrote.",
        'Think of the bar for "others", and of what follows "cup" against what follows "the".',
        "Go in three steps: what the same context always gets; what many small chances add up to; "
        "how the number of sensible tokens varies.",
    ],
)
