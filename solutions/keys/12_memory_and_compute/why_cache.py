from course_tools.authoring.exercise import Written

KEY = Written(
    "why_cache",
    minutes=6,
    section="The KV cache",
    points=3,
    guide="""
        - (1 point) With a causal mask nothing reads a later token, so old keys and values never
          change.
        - (1 point) A query serves only its own token's output, while new tokens need all old keys
          and values.
        - (1 point) In an encoder old tokens read the new one, so their later keys and values
          change.
    """,
    hints=[
        "Look at the picture of the causal map. Which rows does a new token add, and which does "
        "it change?",
        "To compute one new row, which of the old q, k and v do you need?",
        "For the encoder, follow an old token through the first layer's attention, and then make "
        "its key for the second layer.",
    ],
)
