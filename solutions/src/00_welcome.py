# %% [markdown]
# # Warm-up 00. Welcome
#
# These exercises are set in the welcome lesson itself. This notebook has their solutions.

# %% tags=["given"]
import numpy as np

from course_kit import check

# %% [markdown]
# ## Shares of a row
#
# `row_shares(x)` divides each row of positive numbers by its own total. The rows lie along the last
# axis, and any number of axes may come before it.


# %% tags=["starter"]
def row_shares(x):
    """Each entry as a share of its row's total."""
    raise NotImplementedError


# %% tags=["solution"]
def row_shares(x):
    """Each entry as a share of its row's total."""
    return x / x.sum(axis=-1, keepdims=True)


# %% [markdown]
# ## Four shapes
#
# `x` has shape `(6, 4, 3)`, `column` has shape `(4, 1)` and `w` has shape `(3, 7)`. Give the shapes
# of `x.sum(axis=1)`, `x.max(axis=-1, keepdims=True)`, `column + np.ones(5)` and `x @ w`.

# %% tags=["starter"]
warm_up_shapes = {"sum": None, "max": None, "plus": None, "product": None}

# %% tags=["solution"]
x, column, w = np.ones((6, 4, 3)), np.ones((4, 1)), np.ones((3, 7))
warm_up_shapes = {
    "sum": x.sum(axis=1).shape,
    "max": x.max(axis=-1, keepdims=True).shape,
    "plus": (column + np.ones(5)).shape,
    "product": (x @ w).shape,
}

# %% [markdown]
# ## Above and below the mean
#
# `subtract_mean(x, axis=-1)` subtracts from every slice along `axis` that slice's own mean. `x` may
# have any shape, and is left unchanged.


# %% tags=["starter"]
def subtract_mean(x, axis=-1):
    """How far each entry lies above the mean of its slice along `axis`."""
    raise NotImplementedError


# %% tags=["solution"]
def subtract_mean(x, axis=-1):
    """How far each entry lies above the mean of its slice along `axis`."""
    return x - x.mean(axis=axis, keepdims=True)
