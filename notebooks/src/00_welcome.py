# %% [markdown]
# # 00. Welcome
#
# You type half a sentence, and a language model finishes it. **What happens in between?** The model
# does a few kinds of arithmetic on arrays of numbers, and repeats them many times. The design is
# called a **transformer**, and in this course you write every piece of one yourself. You will train
# a small one until it can spell, count the parameters of large ones exactly, and run the real GPT-2
# through your own code. In part two you build a small chat model, train it and talk to it.
#
# You need Python, a little NumPy, and to know what a matrix product is. A laptop is enough, and
# only lessons 13, 21 and 22 download anything.
#
# In about 30 minutes you will be able to:
#
# - work through a lesson, and choose your route through the course;
# - predict the shape of a sum, a broadcast or a batched `@`, which all the later code uses;
# - have an answer checked, and be told which mistake it makes.
#
# Back for another visit? Go straight to [the lessons](#Your-route) or
# [your progress](#Your-progress).
#
# ## Does everything work?
#
# This page is a notebook: text, with cells of code that you can change and run. Click in the cell
# below and press **Shift+Enter**. That runs it and moves on to the next.

# %% tags=["nbval-ignore-output"]
import numpy as np

from course_kit import check, hint
from course_kit.drawing import table
from course_kit.pictures import welcome

np.set_printoptions(precision=2, suppress=True)
welcome.install_report()

# %% [markdown]
# Every row should say "ready". If you get a `ModuleNotFoundError` instead, this notebook is running
# on some other Python: close JupyterLab, and start it with `python course.py` in the course's
# folder.
#
# Lessons come with their outputs already in place, so that you can read one before running it. But
# a cell knows only what the cells *run* before it have defined, so go from the top, in order. If
# you lose track, choose **Kernel ▸ Restart Kernel and Run All Cells** from the menu.
#
# ## How to work
#
# The course comes in pairs of notebooks with the same name. A **lesson**, in the folder
# `notebooks`, works an idea out on numbers small enough for paper. Its **worksheet**, in
# `exercises`, asks you to write the general function. The worksheet is the one that you hand in.

# %%
welcome.study_loop()

# %% [markdown]
# Both are your own copies, so change any number that makes you curious. Starting the course again
# never overwrites your edits. To get a fresh copy of a notebook, rename yours and start the course
# again. In the browser edition, which runs on the course's web site, choose **Get a fresh copy**
# above the notebook.
#
# Lessons often stop and ask you to **predict**. Choose an answer before you go on, even if it is
# a guess. Nearly any result looks obvious once you have seen it, and only a guess made beforehand
# shows you what you did not know.
#
# ## Your route

# %%
welcome.route_map()

# %% [markdown]
# Take the **core route** unless you have a reason not to. It builds a transformer, trains it, and
# arrives at Problem 1.1, a classic exercise: count the parameters of one layer, and say what
# happens when it grows. If you came only for that problem, the **short route** gets there sooner,
# and uses a few results without explaining them.
#
# The course has two parts. Lessons 00 to 14 explain a transformer and count it. In part two, from
# lesson 15, you write nanochat yourself, train it and talk to it. The **chat route** leads there,
# and you can join it after the core route by adding lesson 08. Lessons 21 to 23 go on to real chat
# models, and 24 is a template for a project of your own. Allow 30 to 60 minutes for a lesson, and
# about as long for its worksheet.
#
# <!-- the list of lessons, from course.toml -->
#
# Whichever route you take, do this warm-up first. A common bug in a transformer's code is an
# operation along the wrong axis, and it often gives wrong numbers without any error message.
#
# ## Axes
#
# A café counts the cups that it sells at the weekend: a row for each day, and a column for each
# drink. The array's **shape** gives the size of each of its **axes**, which are numbered from 0.
#
# **Predict.** Does `sales.sum(axis=0)` give two numbers, or three?

# %%
days, drinks = ["Saturday", "Sunday"], ["mocha", "espresso", "lemonade"]
sales = np.array([[2, 3, 5], [12, 4, 4]])

print("shape: ", sales.shape)
print("axis 0:", sales.sum(axis=0))
print("axis 1:", sales.sum(axis=1))
welcome.axes_picture(sales, days, drinks)

# %% [markdown]
# Three. **The axis that you name is the one that disappears.** Axis 0 holds the days, so summing
# along it adds Saturday to Sunday and leaves a total for each drink. An operation that turns many
# numbers into one is called a **reduction**. `mean` and `max` are reductions too, and treat `axis`
# in the same way.
#
# Now let the café grow into a chain of five. Their tables are stacked along a new axis in front,
# called a **batch** axis. A model holds its text in the same form: a batch of sentences, each with
# several words, and a list of numbers for each word.

# %%
rng = np.random.default_rng(0)
cafe_sales = rng.integers(1, 10, size=(5, 2, 3))  # café, day, drink
cafe_sales[0] = sales

meanings = {0: "cafés", 1: "days", 2: "drinks", -1: "drinks"}
table(
    ["axis", "adds up the", f"and {cafe_sales.shape} becomes"],
    [(axis, name, cafe_sales.sum(axis=axis).shape) for axis, name in meanings.items()],
)

# %% [markdown]
# The drinks were axis 1, and have become axis 2. Code that says `axis=1` would now add up the days
# instead, and give no error. Negative numbers count from the end, as they do in a list, so the
# drinks are `axis=-1` however many axes come in front. You will see `-1` all through this course.
#
# ## Broadcasting
#
# How much money did each drink bring in? There are six counts and only three prices, yet NumPy can
# multiply them. It acts as though the prices were copied for each day.

# %%
prices = np.array([4, 2, 3])

print(sales * prices)
welcome.broadcast_picture(
    sales, "*", prices, names=("sales", "prices"), title="The dashed row is an imagined copy"
)

# %% [markdown]
# This is **broadcasting**, and it has one rule. Line the two shapes up **from the right**. Each
# pair of sizes must be equal, unless one of them is 1 or is missing, and then that one is stretched
# to fit. NumPy has no idea what your axes mean. It sees only their sizes.
#
# **Predict.** What is the shape of `a + b` when `a` has shape `(3, 1)` and `b` has shape `(4,)`? Or
# is it an error?
#
# The next cell shows the answer, and is your first **widget**: a picture with controls. Run the
# cell to make the controls work, then try its numbered suggestions.

# %%
welcome.broadcast_explorer()

# %% [markdown]
# ## Keeping an axis
#
# What share of each day's cups did each drink have? Divide every row by its own total. You will do
# exactly this in the next lesson, where the shares say how much attention each word gets.
#
# **Predict.** The totals have shape `(2,)`, one for each day. What does the rule say about
# `sales / totals`?

# %%
totals = sales.sum(axis=-1)

try:
    sales / totals
except ValueError as error:
    print("ValueError:", error)

# %% [markdown]
# When the shapes are lined up from the right, the 2 days are paired with the 3 drinks, and those
# sizes do not fit. The sum removed the last axis, so the days became the last axis. `keepdims=True`
# keeps the summed axis in its place with size 1, and broadcasting can then stretch it.

# %%
totals = sales.sum(axis=-1, keepdims=True)

print("row sums:", (sales / totals).sum(axis=-1))
welcome.broadcast_picture(
    sales,
    "/",
    totals,
    names=("sales", "totals"),
    title="With keepdims, each day is divided by its own total",
)

# %% [markdown]
# You can also add an axis of size 1 yourself, by indexing with `None`: if `v` has shape `(2,)`,
# then `v[:, None]` has shape `(2, 1)`.
#
# ### The trap: a square hides the bug
#
# We were lucky to get that error. Suppose that the café opens on Monday too, so that there are
# three days and three drinks.
#
# **Predict.** We forget `keepdims` again. What happens this time?

# %%
three_days = np.array([[2, 3, 5], [12, 4, 4], [10, 25, 15]])
shares = three_days / three_days.sum(axis=-1)

print(shares)
print("row sums:", shares.sum(axis=-1))

# %% [markdown]
# There is no error and the shape is right, but the numbers are wrong: on Sunday, mocha has a share
# of 1.2. The three totals were paired with the three *drinks*, so every day's mochas were divided
# by Saturday's total. The widget shows which number is divided by which.

# %%
welcome.shares_explorer()

# %% [markdown]
# Two habits will save you hours. Test with **a different size on every axis**, so that a mix-up
# cannot fit. And test something that must be true, such as that shares sum to 1.
#
# ## Matrix products
#
# How much of each ingredient does the café use? A recipe table has a row for each drink and a
# column for each ingredient. Saturday's coffee is cups times shots, added up over the drinks:
# $2 \cdot 1 + 3 \cdot 2 + 5 \cdot 0 = 8$. That is the **dot product** of a row of `sales` and a
# column of `recipes`. The matrix product `@` computes it for every row and every column, whereas
# `*` only multiplies entry by entry.

# %%
recipes = np.array(  # shots of coffee, measures of milk, spoons of sugar, lemons
    [
        [1, 2, 3, 0],  # mocha
        [2, 0, 0, 0],  # espresso
        [0, 0, 2, 1],  # lemonade
    ]
)

print(sales @ recipes)
print(sales.shape, "@", recipes.shape, "->", (sales @ recipes).shape)

# %% [markdown]
# The two inner sizes must match, and that axis is summed away: days by drinks, times drinks by
# ingredients, gives days by ingredients.
#
# **Predict.** The whole chain's sales have shape `(5, 2, 3)`. What is the shape of
# `cafe_sales @ recipes`?
#
# <details><summary>Show the answer</summary>
#
# `(5, 2, 4)`. `@` multiplies the matrices in the **last two axes**. Any axes in front are a batch,
# and are broadcast by the usual rule, so the one recipe table serves all five cafés.
#
# </details>

# %%
used = cafe_sales @ recipes
one_by_one = np.stack([cafe @ recipes for cafe in cafe_sales])

print(used.shape, "and the same as a loop over the cafés:", np.array_equal(used, one_by_one))
welcome.product_explorer(cafe_sales, recipes)

# %% [markdown]
# Replace the cafés by sentences, the days by words and the recipes by learned weights, and you have
# the step that makes up most of a transformer's arithmetic. Both sides of `@` may have a batch
# axis. If each café has its own recipes, each table of sales is paired with its own recipe table:

# %%
rng = np.random.default_rng(1)
own_recipes = rng.integers(0, 4, size=(5, 3, 4))  # café, drink, ingredient
own_used = cafe_sales @ own_recipes

print(cafe_sales.shape, "@", own_recipes.shape, "->", own_used.shape)
print("café 3 used its own recipes:", np.array_equal(own_used[3], cafe_sales[3] @ own_recipes[3]))

# %% [markdown]
# ## Your first check
#
# In a worksheet, every answer is followed by a call to `check`, which tries it on several cases.
# Here is an answer that falls into the trap. `row_shares(x)` should divide each row by its own
# total, where the rows lie along the last axis and any number of axes may come before it.


# %%
def row_shares(x):
    """Each entry as a share of its row's total."""
    return x / x.sum(axis=-1)


check("row_shares", row_shares)

# %% [markdown]
# The check did more than say "wrong". It knows common mistakes for each exercise and what each
# one returns, and it recognised this one by its numbers. It leaves the fix to you.
# Click the folded lines in the card to see a failing input, and which cases pass.
#
# **Now fix it.** Edit the cell above and run it again, until the card says 3 of 3. Then break it
# in another way, with `axis=0` or with no axis at all, and see what you are told. A wrong answer
# costs nothing, here or in any worksheet.
#
# When you are stuck, ask for a `hint`. There are always three: a nudge, the idea and the steps.
# Open one at a time, and try again before the next.

# %%
hint("row_shares")

# %% [markdown]
# The last folded line has more help, for when there is nobody to ask. Import these three from
# `course_kit`, and give each an exercise's name in quotes:
#
# - `restore_starter` puts the exercise's starting code in a new cell, and leaves yours as it is.
# - `show_solution` shows a solution and how yours differs from it. It opens once you have asked for
#   the third hint by its number, as in `hint("row_shares", 3)`.
# - `show_guide` is for the written answer on each worksheet, which `check` cannot mark. After a
#   real attempt, it shows the marking guide beside your text as a checklist.
#
# If you are in a class, your instructor may have left the solutions and guides out of your copy.
#
# ## Your turn
#
# Here are two exercises, which do not count towards any grade. The first asks for four shapes. `x`
# has shape `(6, 4, 3)`, `column` has shape `(4, 1)` and `w` has shape `(3, 7)`. Without running the
# code in the comments, replace each `None` with a tuple such as `(2, 5)`.

# %%
warm_up_shapes = {
    "sum": None,  # x.sum(axis=1)
    "max": None,  # x.max(axis=-1, keepdims=True)
    "plus": None,  # column + np.ones(5)
    "product": None,  # x @ w
}

check("warm_up_shapes", warm_up_shapes)

# %%
hint("warm_up_shapes")

# %% [markdown]
# The second is a function. A **slice along an axis** is the numbers that you get by moving along
# that axis alone, such as one row for `axis=-1`. `subtract_mean(x, axis=-1)` subtracts from every
# slice along `axis` that slice's own mean, so `[1, 2, 6]` becomes `[-2, -1, 3]`. `x` is an array of
# any shape; leave it unchanged, and return a new one. Put your code in place of the `raise` line.
# You will use this step again in lesson 05.


# %%
def subtract_mean(x, axis=-1):
    """How far each entry lies above the mean of its slice along `axis`."""
    raise NotImplementedError


check("subtract_mean", subtract_mean)

# %%
hint("subtract_mean")

# %% [markdown]
# ## Practice
#
# A worksheet asks each question once. To repeat an idea until it is easy, call `practice` with a
# topic or a lesson's number. It asks a question with new numbers each time, and checks your answer
# as `check` does. A kind of question that you miss comes back later. Nothing here is graded.
#
# Type your answers into the boxes, and press **Check**. With no topic, `practice()` lists the
# topics and how you have done in each.

# %% tags=["nbval-ignore-output"]
from course_kit import practice

practice(0)  # this lesson's number

# %% [markdown]
# ## Your progress
#
# `check` sees what is in the notebook's memory. An instructor sees only the file, so **save** each
# worksheet with Ctrl+S (Cmd+S on a Mac). This board grades the saved worksheets in the folder
# `exercises`, under their original names. It starts empty; come back to it whenever you like.
#
# Only a person can mark a written answer. So its points are part of the total, but the board never
# counts them as earned. It shows them as "not written yet", and then as "waiting for a marker".

# %% tags=["nbval-ignore-output"]
from course_kit.pictures.welcome import progress_board

progress_board()

# %% [markdown]
# You can get the same report in JupyterLab's terminal, which **File ▸ New ▸ Terminal** opens. The
# second line gives the full feedback on worksheet 01:
#
# ```sh
# course check
# course check 01
# ```
#
# Type the lessons' other commands, such as `course count`, there too. In a terminal outside
# JupyterLab, go to the course's folder and write `python course.py` in place of `course`. The
# browser edition has no terminal, so use the board there.
#
# An instructor uses the same cases with other numbers, so a right answer stays right. If the board
# disagrees with a `check` in your notebook, then usually the file is not saved, or the answer needs
# a cell that you have since changed or deleted. Restart the kernel and run all cells to find out.
#
# ## Handing in
#
# Each worksheet ends with a cell that calls `hand_in()`. Save the worksheet, then run that cell. It
# grades the saved file, and either lists what is missing or says that the file is complete. Its
# **Download** button gives you that file under a name such as
# `01_attention_basics_my_answers.ipynb`, so that you cannot confuse it with the lesson. Hand in
# that download.
#
# ## Recap
#
# A reduction removes the axis that you name, and `axis=-1` is the last one whatever comes in front.
# Broadcasting lines shapes up from the right and stretches sizes of 1. So use `keepdims=True` when
# you will combine a reduction's result with the original array. `@` multiplies the last two axes
# and treats the rest as a batch. Equal sizes can hide mistakes in all three operations, so test
# with different sizes.
#
# Now go on to [lesson 01](01_attention_basics.ipynb), where a customer walks into this café and
# asks for something that is not on the menu.
#
# ## Further reading
#
# - NumPy's own guide to [broadcasting](https://numpy.org/doc/stable/user/basics.broadcasting.html),
#   with more pictures.
# - Harris and others (2020), [Array Programming with NumPy](https://arxiv.org/abs/2006.10256). Its
#   first figure shows shapes, broadcasting and reductions on one page.
# - Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762), the
#   paper that introduced the transformer. Look at its figure 1 now, and again after lesson 05.
