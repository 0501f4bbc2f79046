from course_tools.authoring.exercise import Value

SAVED = 32 * 2 * 2048 * 1536
STORED = 32 * 2 * 512

KEY = Value(
    "d32_sharing",
    minutes=4,
    section="Sharing keys and values",
    groups={"saved": 0.5, "stored": 1},
    follows={"saved": ["nanochat_params(32) - nanochat_params(32, n_kv_heads=4)"]},
    hints=[
        "Your `nanochat_params` can answer the first question in two calls.",
        "For the second, follow one token through one layer. What does it leave for later tokens "
        "to read?",
        "In each layer a token leaves a key and a value for each KV head, each 128 numbers long.",
    ],
)

KEY.mistake("saved_in_one_block", "That is the saving in one block.", SAVED // 32, part="saved")
KEY.mistake(
    "saved_on_keys_only",
    "That is the saving on one of the two matrices that shrink.",
    SAVED // 2,
    part="saved",
)
KEY.mistake(
    "new_total",
    "That is what is left. The question asks what is saved.",
    1_879_048_192 - SAVED,
    part="saved",
)
KEY.mistake(
    "keys_only",
    "That is the keys alone, or heads 64 wide. Each KV head stores a key and a value of 128.",
    STORED // 2,
    part="stored",
)
KEY.mistake(
    "one_layer",
    "That is one layer's. Every layer has keys and values of its own.",
    STORED // 32,
    part="stored",
)
KEY.mistake(
    "by_query_heads",
    "That is with a KV head for each query head. Shared ones are stored once.",
    4 * STORED,
    part="stored",
)
