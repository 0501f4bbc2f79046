from course_tools.authoring.exercise import Value

KEY = Value(
    "twice_the_context",
    minutes=4,
    section="Activations",
    points=1,
    options="abcde",
    hints=[
        "For each, ask whether the context appears in its formula not at all, once, or twice.",
        "What is computed and what is kept are different things.",
        "Sort them into those for each parameter or each single token, those that add up over the "
        "tokens, and those for each pair of tokens.",
    ],
)

KEY.mistake(
    "weights_grow",
    "nanochat has no position table, so its parameters do not depend on the context.",
    "a",
    section="Training: four copies",
)
KEY.mistake(
    "activations_missed",
    "Fused attention keeps no maps, so activations are so many numbers for each token.",
    "b",
)
KEY.mistake(
    "cache_missed", "The cache holds the same amount for each token.", "c", section="What it costs"
)
KEY.mistake("scores_double", "There are twice the queries, and each meets twice the keys.", "d")
KEY.mistake(
    "mlp_grows",
    "An MLP works on one token at a time, and knows nothing of the others.",
    "e",
    section="FLOPs",
)
