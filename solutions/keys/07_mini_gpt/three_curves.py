from course_tools.authoring.exercise import Written

KEY = Written(
    "three_curves",
    minutes=7,
    section="Two baselines",
    points=3,
    guide="""
        - (0.5 points) The first model sees its answers: unshifted targets or a leaking mask.
          Overfitting earns nothing here, as fifty steps are too few.
        - (0.5 points) A sensible step for the first, such as checking the targets or the mask.
        - (0.5 points) The second uses no more than one token of context: attention is broken or
          untrained, or the learning rate is badly chosen.
        - (0.5 points) A sensible step for the second, such as checking attention or the learning
          rate.
        - (0.5 points) The third is memorising the training text.
        - (0.5 points) A sensible step for the third: more text, fewer steps, dropout or a smaller
          model.
    """,
    hints=[
        "Set each number beside the two baselines.",
        "Which task is easy enough to learn in fifty steps? What does the bigram know? What is "
        "the validation text for?",
        "One model is being shown too much, one is using too little, and one has seen the same "
        "text too often.",
    ],
)
