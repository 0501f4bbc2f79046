from course_tools.authoring.exercise import Value

KEY = Value(
    "d24_shapes",
    minutes=4,
    section="Sharing keys and values",
    groups={"n_heads": 0.5, "keys": 0.5, "key matrix": 0.5},
    hints=[
        "The depth gives the width, and the width gives the query heads.",
        "Sharing makes the KV heads fewer, and no wider.",
        "Split keys have the axes batch, KV head, token, head width. The matrix reads the whole "
        "stream, and has a column for each channel of each KV head.",
    ],
)

KEY.mistake(
    "heads_of_64",
    "That would be with heads 64 wide. It is the width that grows by 64 a layer.",
    24,
    part="n_heads",
    section="One number",
)
KEY.mistake(
    "kv_heads",
    "Those are the KV heads. The query heads are as many as before.",
    3,
    part="n_heads",
    section="One number",
)
KEY.mistake(
    "keys_repeated",
    "That is after each KV head has been copied for its group.",
    (2, 12, 50, 128),
    part="keys",
)
KEY.mistake(
    "keys_widened",
    "A key must be as wide as the query that it meets.",
    (2, 3, 50, 512),
    part="keys",
)
KEY.mistake(
    "keys_not_swapped",
    "After the split, the heads come before the tokens.",
    (2, 50, 3, 128),
    part="keys",
)
KEY.mistake(
    "full_matrix",
    "That is the query matrix. With fewer KV heads, this one has fewer columns.",
    (1536, 1536),
    part="key matrix",
)
KEY.mistake(
    "matrix_transposed",
    "That is how torch stores it. In `x @ w`, the rows meet the input.",
    (384, 1536),
    part="key matrix",
)
KEY.mistake(
    "matrix_narrow_both_ways",
    "Each KV head still reads the whole stream.",
    (384, 384),
    part="key matrix",
)
