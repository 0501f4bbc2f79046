from course_tools.authoring.exercise import Value

KEY = Value(
    "where_heads_look",
    minutes=3,
    section="Induction heads",
    groups={"previous": 0.5, "copy": 0.5, "induction": 1},
    follows={"induction": ["where_heads_look['copy'] + 1"]},
    hints=[
        "Write the text out with letters, and number the positions.",
        "An induction head fetches the token that should come next.",
        "The same token stands 8 places earlier. What followed it there will follow it here.",
    ],
)

KEY.mistake(
    "distance_for_position",
    "That is how far back it looks. The question asks for the key's position.",
    1,
    part="previous",
)
KEY.mistake(
    "start_not_counted", "The two copies of a token are exactly 8 places apart.", 3, part="copy"
)
KEY.mistake(
    "reads_the_copy",
    "That is the query's own token again, which it knows already. What does it need in order to "
    "guess?",
    4,
    part="induction",
)
KEY.mistake(
    "reads_before_the_copy",
    "That is the token before the earlier copy. The model must guess what comes after.",
    3,
    part="induction",
)
KEY.mistake(
    "reads_the_future",
    "That is the right token, but it lies in the future. Where has it been seen already?",
    13,
    part="induction",
)
KEY.mistake(
    "induction_distance",
    "That is how far back it looks. The question asks for the key's position.",
    7,
    part="induction",
)
