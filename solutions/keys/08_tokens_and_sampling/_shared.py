"""What several keys of this sheet use."""

from course_tools.authoring.inputs import sizes


def texts(rng):
    """Names, groups, texts and merges. The letters vary and the pattern does not."""
    a, b, c, d = sizes(rng, 97, 123, 4)
    for name, group, pattern, merges in [
        ("no merges", "merges", "abca", []),
        ("one merge", "merges", "abcab", [(a, b)]),
        (
            "merges that build on each other",
            "merges",
            "abcd abc",
            [(a, b), (256, c), (d, 32)],
        ),
        ("the earlier merge wins", "merges", "abc ab ab", [(b, c), (a, b)]),
        ("a later merge stands further left", "merges", "abc bc bc", [(b, c), (a, b)]),
        ("a run", "merges", "aaaaa d", [(a, a), (256, 256), (257, a)]),
        ("an unused merge", "merges", "Ada cd ", [(b, b), (c, d)]),
        ("an accent", "other alphabets", "baé é", [(0xA9, 32), (a, 0xC3)]),
        ("another script", "other alphabets", "茶 cd", [(c, d)]),
        ("an empty text", "other alphabets", "", [(a, b)]),
    ]:
        yield name, group, pattern.translate(dict(zip(b"abcd", (a, b, c, d), strict=True))), merges
