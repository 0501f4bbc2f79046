from course_tools.authoring.exercise import Value

KEY = Value(
    "two_merges",
    minutes=4,
    section="Byte-pair encoding",
    groups={"first": 0.5, "second": 0.5, "length": 0.5},
    hints=[
        "Write the characters out with gaps between them, and tally the pairs of neighbours.",
        "After the first merge, write the text out again and count afresh. The new token makes "
        "pairs of its own.",
        "Two pairs tie for the second merge; take the one further left. Then count the tokens, "
        "the space among them.",
    ],
)

KEY.mistake(
    "miscounted", "That pair occurs three times, and another occurs four.", "na", part="first"
)
KEY.mistake(
    "not_counted_afresh",
    "That was the runner-up before the first merge, which has used up its letters. Count again.",
    "na",
    part="second",
)
KEY.mistake(
    "letters_used_up",
    'After the first merge, "b" is no longer followed by a lone "a".',
    "ba",
    part="second",
)
KEY.mistake(
    "tie_broken_late",
    "That pair ties with another, which comes earlier in the text.",
    "ana",
    part="second",
)
KEY.mistake("one_merge", "That is the length after one merge.", 10, part="length")
KEY.mistake("space_not_counted", "The space is a token too.", 7, part="length")
KEY.mistake(
    "one_place_each",
    "A merge replaces every occurrence of its pair, not only the first.",
    12,
    part="length",
)
