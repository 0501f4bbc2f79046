from course_tools.authoring.exercise import Written

KEY = Written(
    "three_curves",
    minutes=7,
    section="Two baselines",
    points=3,
    guide="""
        One point for each, half for the cause and half for a sensible step.

        - The model sees its answers: unshifted targets or a leaking mask. Overfitting earns
          nothing here, as fifty steps are too few.
        - It uses no more than one token of context: attention is broken or untrained, or the
          learning rate is badly chosen.
        - It is memorising the training text: more text, fewer steps, dropout or a smaller model.
    """,
    hints=[
        "Set each number beside the two baselines.",
        "Which task is easy enough to learn in fifty steps? What does the bigram know? What is "
        "the validation text for?",
        "One model is being shown too much, one is using too little, and one has seen the same "
        "text too often.",
    ],
)
