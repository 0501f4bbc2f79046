"""Which program the student has opened the notebook in, where that changes what they are told."""

import sys
from typing import Any


def kernel_shell() -> Any:
    """IPython's shell in a notebook, and None elsewhere."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    return shell if hasattr(shell, "kernel") else None


def in_colab() -> bool:
    """By the shell's class, since `google.colab` can also be imported elsewhere."""
    return type(kernel_shell()).__module__.startswith("google.colab")
