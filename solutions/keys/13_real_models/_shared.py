"""What several keys of this sheet use."""

from course_lib import gpt2_numpy

OURS = [f"course_lib.gpt2_numpy.{name}" for name in ("block", "run_blocks", "forward")]


def tiny(rng, n_layers, d_model=4):
    return gpt2_numpy.random_weights(rng, 9, d_model, n_layers, context=7, d_ff=5)
