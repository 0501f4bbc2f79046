# %% [markdown]
# # 07. A mini GPT
#
# You have every part of a language model, and a way to make parameters learn. What is missing is a
# task. It turns out that one will do: guess the next character of a text. Nobody will tell the
# model about letters, words or spaces. **What can a few seconds of that game teach it?**
#
# In about 60 minutes you will be able to:
#
# - turn a text into inputs and targets, and score a guess with cross-entropy;
# - say whether a loss is good, by two baselines;
# - train a decoder, and read its text and its attention as it learns;
# - say what a better block, a better optimiser and batching each buy.
#
# The whole notebook runs in under a minute on a laptop. Your numbers will differ a little from the
# stored ones: the text depends on your version of Python, and training magnifies rounding.

# %%
import math
import time
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from tqdm.auto import tqdm

from course_kit.drawing import bar_chart, heat_map, line_plot, palette, table, token_strip
from course_kit.pictures.mini_gpt import Snapshot, surprise_explorer, training_explorer, visible
from course_kit.texts import default_text
from course_lib.models import GPT, GPTConfig, attention_maps, generate, next_token_loss, trace
from course_lib.training import Corpus, Recipe, batches, cooldown, train_steps, validation_loss

np.set_printoptions(precision=2, suppress=True)

# %% [markdown]
# ## Characters to tokens
#
# Our tokens are single characters. List the different ones in a text, and that is the
# **vocabulary**; a character's place in the list is its **id**.

# %%
example = "the theme"
vocabulary = sorted(set(example))
ids = [vocabulary.index(character) for character in example]

print(vocabulary)
token_strip(list(example), notes=ids, title="Nine tokens, from a vocabulary of five")

# %% [markdown]
# ## Inputs and targets
#
# The text is its own answer sheet: the **target** at each position is the token that comes next. So
# we cut out a window of the text, and the targets are the same window moved on by one.
#
# **Predict.** A window has 4 inputs. How many guesses does the model get to practise on it?

# %%
window = example[0:5]  # one more than the context
inputs, targets = window[:-1], window[1:]

table(
    ["position", "may read", "must guess"],
    [(i, repr(inputs[: i + 1]), repr(targets[i])) for i in range(4)],
)

# %% [markdown]
# Four. The causal mask lets each position read only itself and what lies before it, so one pass
# through the model is a separate exercise at every position. The number of inputs is the model's
# **context**.
#
# ## The loss
#
# At each position the model gives a score to every token of the vocabulary. These scores are called
# **logits**, and softmax turns them into probabilities. We judge it only by the probability $p$
# that it gave to the true target, and charge it $-\ln p$, its *surprise*. Here are two positions.

# %%
logits = np.array([[2.0, 0.0, 0.0], [0.0, 1.0, 3.0]])  # a row a position, a column a token
true = np.array([0, 1])

probs = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
given = probs[np.arange(2), true]  # from row 0 column 0, and from row 1 column 1

print("p of the true token:", given, " surprise:", -np.log(given))
print(f"mean: {-np.log(given).mean():.3f}")
print(f"torch: {F.cross_entropy(torch.tensor(logits), torch.tensor(true)):.3f}")

# %% [markdown]
# The mean surprise is the **cross-entropy** loss. With the natural logarithm, its unit is the
# **nat**. Being sure and right costs nothing, and being sure and wrong costs without limit, so the
# best strategy is to be exactly as sure as the evidence allows.

# %%
surprise_explorer()

# %% [markdown]
# ### Stay with logarithms
#
# **Predict.** The logits are 0 and 1,000, and the first token is the true one. On paper the loss is
# 1,000. What does a stable softmax followed by a logarithm give?

# %%
wide = np.array([0.0, 1000.0])
shifted = wide - wide.max()

with np.errstate(divide="ignore"):
    print("softmax, then log:", -np.log(np.exp(shifted) / np.exp(shifted).sum())[0])
print("in logarithms:    ", np.log(np.exp(shifted).sum()) - shifted[0])

# %% [markdown]
# The probability rounds to 0, and its logarithm is infinite. But the logarithm of a fraction is a
# difference, and it undoes the exponential on top, so the tiny number need never be made:
#
# $$-\ln p_t = \ln \sum_j e^{z_j} - z_t,$$
#
# where $z$ are the logits less their maximum. That is why torch's `cross_entropy` takes logits.
# Give it probabilities and it will apply softmax to them again, without complaint.
#
# ## Two baselines
#
# Now for a real text, which is on your computer already: the reference manual behind Python's
# `help()`. We keep its last tenth aside as **validation** text, and never train on it. A model can
# lower its training loss by learning the text by heart, and only unseen text shows what it has
# understood.

# %% tags=["nbval-ignore-output"]
text = default_text()
corpus = Corpus(text)
tokenizer, vocab_size = corpus.tokenizer, corpus.tokenizer.vocab_size

print(
    f"{len(corpus.train):,} characters to train on, {len(corpus.validation):,} held out, "
    f"{vocab_size} different\n"
)
print(text[:134])

# %% [markdown]
# Is a loss of 2 good? To know, we need rivals. The **uniform** model knows nothing, and gives every
# token $1/V$, so its loss is $\ln V$ for a vocabulary of $V$. The **bigram** model looks at one
# character, and counts what followed it in the training text.
#
# **Predict.** What is the bigram's loss if some pair turns up in the validation text that it has
# never counted?
#
# <details><summary>Show the answer</summary>
#
# Infinite: it gave that pair a probability of 0. So we start every count at 1.
#
# </details>

# %% tags=["nbval-ignore-output"]
train, held_out = corpus.train.numpy(), corpus.validation.numpy()

counts = np.ones((vocab_size, vocab_size))
for before, after in pairwise(train):
    counts[before, after] += 1
follows = counts / counts.sum(axis=-1, keepdims=True)

baselines = {
    "uniform": math.log(vocab_size),
    "bigram": -np.log(follows[held_out[:-1], held_out[1:]]).mean(),
}
assert baselines["bigram"] < 2.6 < baselines["uniform"]
for name, loss in baselines.items():
    print(f"{name}: loss {loss:.2f}, as unsure as among {math.exp(loss):.0f} equal choices")

some = " aehinqtu"
heat_map(
    follows[np.ix_(tokenizer.encode(some), tokenizer.encode(some))],
    title='A corner of the bigram model: "q" is easy, and a space is hard',
    rows=visible(some),
    columns=visible(some),
    y_label="after this",
    x_label="comes this",
    limits=(0, 1),
    height=200,
)

# %% [markdown]
# The number of equal choices, $e^\text{loss}$, is called the **perplexity**. The two baselines are
# also your best debugging tools. A fresh model should start near the first, and one that cannot
# beat the second is making no use of its context.
#
# ## The model
#
# A **GPT** is a decoder. It adds a position's row to each token's embedding, passes the result
# through pre-norm blocks with causal attention, and applies a final norm. Then one linear layer,
# the **head**, turns each position's vector into logits. Ours is as small as can be, with one
# block.
#
# **Predict.** A batch has 16 windows of 64 tokens. What shape are the logits?


# %% tags=["nbval-ignore-output"]
def fresh_gpt():
    torch.manual_seed(0)
    return GPT(GPTConfig(vocab_size, d_model=96, n_layers=1, n_heads=3, context=64, d_ff=288))


model = fresh_gpt()
inputs, targets = next(batches(corpus.train, batch_size=16, context=64))

first_loss = next_token_loss(model(inputs), targets)
assert abs(first_loss - baselines["uniform"]) < 0.3
print(f"loss before training: {first_loss:.2f}")
parts = [part for part in trace(model, inputs) if part.depth == 0 and part.name != "dropout"]
table(["part", "in", "out"], [(part.name, part.input_shape, part.output_shape) for part in parts])

# %% [markdown]
# ## Training
#
# The loop is lesson 06's four lines. `train_steps` holds them, and hands back the loss after each
# step. The optimiser is AdamW, the usual form of Adam, at its usual learning rate.
#
# To *write*, we run the model on a prompt, draw a token from the last position's probabilities,
# append it, and run the model again. `generate` does that; [lesson
# 08](08_tokens_and_sampling.ipynb) is about the drawing.
#
# **Predict.** After 200 steps, will it have beaten the bigram?

# %% tags=["nbval-ignore-output"]
STEPS, results, curves = 200, {}, {}


def write(model, length=150):
    return tokenizer.decode(
        generate(model, tokenizer.encode("The "), length, temperature=0.7, seed=0)
    )


def train_and_score(name, model, optimiser, schedule=cooldown, watch=lambda step: None):
    data = batches(corpus.train, batch_size=16, context=64)
    curves[name] = []
    for loss in tqdm(
        train_steps(model, optimiser, data, STEPS, schedule), total=STEPS, leave=False
    ):
        curves[name].append(loss)
        watch(len(curves[name]))
    results[name] = validation_loss(model, corpus.validation, context=64)
    print(f"{name}: validation loss {results[name]:.2f}")


train_and_score(
    "plain AdamW",
    model,
    torch.optim.AdamW(model.parameters(), lr=0.001),
    schedule=lambda progress: 1,
)
assert results["plain AdamW"] < 2.7
print("The " + write(model))

# %% [markdown]
# Only just, and its text is no better than a bigram's. Real words would take thousands more steps.
# But let us keep to 200 steps on the very same batches, and see how much better they can be spent.
#
# ## What each change buys
#
# The first idea is to take larger steps: ten times the learning rate, with a **cooldown** that
# lowers it to zero by the end so that the model can settle.
#
# The second is a block that can stand such steps. That of nanochat ([lesson 10](10_nanochat.ipynb))
# uses RoPE, so it need not learn its positions. It normalises its queries and keys, so its softmax
# cannot saturate. And its sublayers start by writing zeros.
#
# **Predict.** Does the first idea help by itself?

# %% tags=["nbval-ignore-output"]
model = fresh_gpt()
train_and_score("ten times the rate", model, torch.optim.AdamW(model.parameters(), lr=0.01))

recipe = Recipe(recent=1)  # the same sizes as before
model = recipe.model(vocab_size)
train_and_score("and nanochat's block", model, torch.optim.AdamW(model.parameters(), lr=0.01))
assert results["and nanochat's block"] < results["ten times the rate"]

# %% [markdown]
# Alone it does harm: the large early steps throw the model somewhere that it is slow to leave. With
# the sturdier block, the same rate is a clear gain.
#
# The third change is the optimiser. A matrix's gradient is usually dominated by a few directions,
# and a plain step hardly moves the others. The strengths of a matrix's directions are its *singular
# values*. **Muon** evens them out before it steps, so that the faint directions are learned too.

# %% tags=["nbval-ignore-output"]
from course_lib.training import orthogonalise

model.zero_grad()
next_token_loss(model(inputs), targets).backward()
gradient = model.blocks[0].mlp.up.weight.grad
strengths = {
    "the gradient": torch.linalg.svdvals(gradient),
    "Muon's step": torch.linalg.svdvals(orthogonalise(gradient)),
}

line_plot(
    np.arange(1, 97),
    {name: values / values[0] for name, values in strengths.items()},
    dashed=["the gradient"],
    title="A few directions dominate the gradient; Muon gives many of them a say",
    x_label="direction, strongest first",
    y_label="strength, against the first",
    height=220,
)

# %% [markdown]
# Muon is for the blocks' matrices. The embedding and the head keep Adam, each at a rate of its own.
#
# The last change is a gift to a very small model. Most of spelling is in the last few characters,
# and our one attention layer spends itself on fetching those. So we hand them over: each position's
# input becomes the sum of four embeddings, for its own character and the three before. This is the
# model that `course train` trains. As it learns, we note now and then what it writes and where it
# looks.

# %% tags=["nbval-ignore-output"]
model = recipe.model(vocab_size)
train_and_score("and Muon", model, recipe.optimizer(model))

recipe = Recipe(recent=4)
model = recipe.model(vocab_size)
phrase, history = "the name of the cl", []


def take_notes(step):
    if step in (0, 2, 5, 10, 20, 50, 100, STEPS):
        maps = attention_maps(model, torch.tensor([tokenizer.encode(phrase)]))
        history.append(Snapshot(step, "The " + write(model), maps[0, 0].numpy()))


take_notes(0)
train_and_score("and the last four characters", model, recipe.optimizer(model), watch=take_notes)
assert results["and the last four characters"] < results["plain AdamW"] - 0.5

bar_chart(
    [*baselines, *results],
    [*baselines.values(), *results.values()],
    title="The same 200 batches, spent in five ways",
    x_label="validation loss, in nats a character",
    colours=[palette.GREY] * 2 + [palette.BLUE] * 5,
)

# %% [markdown]
# Each bar is one run with one seed, so do not trust differences of a few hundredths. And these
# gains are for a tiny model in a great hurry; in a long run they shrink.
#
# ## Its text and its attention

# %% tags=["nbval-ignore-output"]
training_explorer(history, curves["and the last four characters"], phrase, baselines)

# %% [markdown]
# First it learns which characters are common, then that they come in runs between spaces, then the
# manual's favourite words. It has no idea what they mean, and one block will not get it there. The
# maps are never as tidy as our hand-made ones, but they are no longer flat, and all of that
# structure came from guessing the next character.
#
# ### The trap: a wonderful loss
#
# **Predict.** We forget to shift the targets, so that they equal the inputs. What does the loss do?

# %% tags=["nbval-ignore-output"]
cheat = recipe.model(vocab_size)
unshifted = ((x, x) for x, _ in batches(corpus.train, batch_size=16, context=64))
*_, last = train_steps(cheat, recipe.optimizer(cheat), unshifted, steps=30)

assert last < 0.3
print(f"training loss after 30 steps: {last:.3f}")
print(repr("The" + tokenizer.decode(generate(cheat, tokenizer.encode("The"), 40, temperature=0))))

# %% [markdown]
# It beats every model above, by learning to copy its input. A leak in the causal mask does the
# same, more slowly. Language is not that predictable: **a loss that looks too good is a bug**, and
# reading what the model writes will show it.
#
# ## Batching for speed
#
# **Predict.** We have used 16 windows a step. Would 16 steps of one window each take as long?

# %% tags=["nbval-ignore-output"]
speeds = {}
for batch_size in [1, 4, 16, 64]:
    trial, times = recipe.model(vocab_size), [time.perf_counter()]
    for _ in train_steps(
        trial, recipe.optimizer(trial), batches(corpus.train, batch_size, 64), steps=6
    ):
        times.append(time.perf_counter())
    speeds[f"{batch_size} a step"] = batch_size * 64 / np.diff(times).min()

bar_chart(
    list(speeds),
    list(speeds.values()),
    title="Each fourfold batch gains a smaller factor",
    x_label="tokens a second",
    fmt=",.0f",
)

# %% [markdown]
# Much longer. Each step has a fixed cost, for Python and for the optimiser, and one large matrix
# product uses a processor better than many small ones. Once the processor is busy the gain levels
# off, and a still larger batch only means fewer steps for your time. A GPU takes far more to keep
# busy, which is why it wants large batches.
#
# ## Recap
#
# A language model is trained on windows of text, with the same windows shifted by one as targets.
# Its loss is the mean of $-\ln p$ for the true next token, computed from the logits without leaving
# logarithms. It should start at $\ln V$, must beat the bigram, and is judged on text that it never
# trained on. The block, the optimiser and the batch size decide how far a given time will take it.
#
# ## The worksheet
#
# In [worksheet 07](../exercises/07_mini_gpt.ipynb) you write the batches, the loss, the baseline
# and a GPT of your own, and train it. To go further, give the model a minute and any text file,
# from a terminal:
#
# ```sh
# python course.py train --text my_book.txt --preset long
# python course.py sample --prompt "The "
# ```
#
# [Lesson 08](08_tokens_and_sampling.ipynb) replaces characters by better tokens. The core route
# goes on to [lesson 09](09_parameter_counting.ipynb).
#
# ## Further reading
#
# - Shannon (1951), [Prediction and Entropy of Printed
#   English](https://doi.org/10.1002/j.1538-7305.1951.tb01366.x). The same guessing game, played by
#   people.
# - Radford and others (2019), [Language Models are Unsupervised Multitask
#   Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf).
#   GPT-2: what the game teaches at scale.
# - Jordan and others (2024), [Muon: An optimizer for hidden layers in neural
#   networks](https://kellerjordan.github.io/posts/muon/).
