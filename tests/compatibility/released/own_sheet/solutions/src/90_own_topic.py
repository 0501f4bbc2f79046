# %% [markdown]
# # Worksheet 90. A teacher's own topic

# %% tags=["given"]
import numpy as np

from course_lib import check, hint
from course_lib.counting import count_model

# %% [markdown]
# ## Unit rows
#
# `unit_rows(x)` divides each row, along the last axis, by its length.


# %% tags=["starter"]
def unit_rows(x):
    raise NotImplementedError


# %% tags=["solution"]
def unit_rows(x):
    return x / np.sqrt((x * x).sum(axis=-1, keepdims=True))


# %% [markdown]
# ## The size of d4
#
# How many parameters does d4 have?

# %% tags=["starter"]
d4_total = None

# %% tags=["solution"]
d4_total = count_model("d4").total

# %% [markdown]
# ## Why?
#
# Why compare directions and not lengths?

# %% tags=["starter"]
why_unit = r"""Write here."""

# %% tags=["solution"]
why_unit = r"""A long vector would match everything."""

# %%
from course_lib.visuals import table

table(["rows"], [[2]])
