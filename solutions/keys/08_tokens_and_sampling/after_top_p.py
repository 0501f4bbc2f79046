from course_tools.authoring.exercise import Value

KEY = Value(
    "after_top_p",
    minutes=3,
    section="Top-p",
    points=1,
    tolerance=0.01,
    hints=[
        "Start with the likeliest token, wherever it stands.",
        "Go on adding tokens until their total has reached 0.7.",
        "Set the others to 0, divide the kept ones by their own total, and leave each in its "
        "place.",
    ],
)

KEY.mistake(
    "crossing_token_dropped",
    "What you keep does not reach 0.7. The token that crosses the line stays.",
    [0, 1, 0, 0],
)
KEY.mistake(
    "not_renormalised", "The right tokens are kept, but they no longer sum to 1.", [0, 0.5, 0, 0.25]
)
KEY.mistake(
    "left_sorted",
    "The numbers are right, in sorted order. Each must go back to its own token.",
    [0.667, 0.333, 0, 0],
)
KEY.mistake(
    "not_sorted",
    "You added the tokens up as they stand. Take the likeliest first.",
    [0.133, 0.667, 0.2, 0],
)
KEY.mistake(
    "one_too_many", "You keep a token more than is needed to reach 0.7.", [0, 0.556, 0.167, 0.278]
)
KEY.mistake(
    "divided_by_p",
    "You divided by p. Divide by the total that was actually kept.",
    [0, 0.714, 0, 0.357],
)
