"""What several keys of this sheet use."""

from course_tools.authoring.inputs import model_sizes, sizes

CALCULATORS = [
    "course_lib.counting.calculate_params",
    "course_kit.configs.count_model",
    "course_lib.counting.gpt2_params",
]
BLOCKS = 12 * 20 * 1280**2
OLD = 65_536 * 1280
NEW = 32_000 * 1280


def gpt_sizes(rng):
    """Named sizes, with a different number of layers each."""
    depths = [1, *sizes(rng, 3, 12, 2), int(rng.integers(13, 49))]
    for name, depth in zip(
        ["one layer", "a few layers", "a few more", "many layers"], depths, strict=True
    ):
        yield name, (*model_sizes(rng), depth, int(rng.integers(130, 990)))
