from course_tools.authoring.exercise import Written

KEY = Written(
    "why_zeros_match",
    minutes=6,
    section="The trap: a test that cannot fail",
    points=3,
    guide="""
        - (1 point) The head starts at zero, so every logit is zero whatever the blocks do.
        - (1 point) A bug in something without parameters: the activation, RoPE's direction or
          pairing, QK norm, the softcap, the mask, tiled KV heads.
        - (1 point) Compare with weights that are not zero, whether random or trained.
    """,
    hints=[
        "What are the logits of a fresh nanochat?",
        "Which of the eight changes in the lesson left the parameter count as it was?",
        "Go in three steps: which matrices start at zero; one part that a count cannot see; what "
        "the weights must be for that part to reach the logits.",
    ],
)
