# %% [markdown]
# # 08. Tokens and sampling
#
# A transformer takes whole numbers in, and gives scores out. It never sees text, and it never
# writes any. Two small programs stand at its doors, and they explain some of its oddest habits: why
# it miscounts the letters in a word, why some languages cost more than others, and why it says the
# same thing over and over. **How is text cut into tokens, and how is the next one chosen?**
#
# In about 50 minutes you will be able to:
#
# - carry out byte-pair encoding by hand, and encode new text with it;
# - weigh a larger vocabulary against a longer sequence;
# - say why the likeliest token is often a poor choice;
# - apply temperature, top-k and top-p, in the right order.
#
# Our text is a week from a café's diary. It is small enough that everything here runs in NumPy.

# %%
from collections import Counter
from itertools import pairwise

import numpy as np

from course_kit.drawing import bar_chart, column, line_plot, row, table, token_strip
from course_kit.pictures.tokens_and_sampling import merges_explorer, pieces_strip, sampling_explorer
from course_kit.sample_text import SUNDAY, WEEK, word_model
from course_lib import tokens
from course_lib.attention import softmax

np.set_printoptions(precision=2, suppress=True)
print(WEEK[:190])

# %% [markdown]
# ## Characters or words?
#
# In lesson 07 a token was a character, and in lesson 02 a word. Let us make a vocabulary of each
# kind from the week, and try it on Sunday's entry, which it has not seen.
#
# **Predict.** Sunday is about the same people in the same café. What share of its words will be
# unknown?

# %%
tried = []
for kind, cut in {"characters": list, "words": str.split}.items():
    known, sunday = set(cut(WEEK)), cut(SUNDAY)
    tried.append((kind, len(known), len(sunday), np.mean([piece not in known for piece in sunday])))

table(["tokens", "vocabulary", "Sunday's length", "unknown on Sunday"], tried, fmt=".0%")

# %% [markdown]
# Characters make a text five times as long, and attention's cost grows with the square of the
# length. Words are short, but new ones never stop coming, and a model has no row for a word that it
# has not met. We want common words whole, and rare ones spelt from pieces.
#
# ## Byte-pair encoding
#
# **Byte-pair encoding** (BPE) lets the text decide. Start from single characters. Count every pair
# of neighbours, make the commonest pair into one new token, and repeat.
#
# **Predict.** In *the cat sat at the hat*, which pair is commonest? Spaces count as characters, and
# are shown as dots.

# %%
text = "the cat sat at the hat"
counts = Counter(pairwise(text))

table(
    ["pair", "count"], [("".join(pair).replace(" ", "·"), n) for pair, n in counts.most_common(5)]
)

# %% [markdown]
# So `at` becomes a token. Each such step is a **merge**. We go through the text from left to right,
# replace each `a`, `t` by the new token, and count again. When pairs tie, we take the one that
# comes first in the text.

# %%
pieces, strips = list(text), []
for _ in range(4):
    (first, second), n = Counter(pairwise(pieces)).most_common(1)[0]
    pieces = tokens.merge_pair(pieces, (first, second), first + second)
    title = f'"{first}" + "{second}", seen {n} times, leaves {len(pieces)} tokens'
    strips.append(token_strip(pieces, title=title))

column(*strips, gap=6)

# %% [markdown]
# Later merges build on earlier ones, so tokens grow: `at` gains its space, and `th` becomes `the`.
# Nobody told the method what a word is. What it has learned is just the *list of merges, in order*.
# To encode a new text, start from its characters and replay that list.
#
# **Predict.** With these four merges, how is *that* cut? And would it matter if `h` + `a` had been
# learned before them?
#
# <details><summary>Show the answer</summary>
#
# `at` is made first and then `th`, which gives `th`, `at`. Had `ha` come first, it would have used
# up both its letters, leaving `t`, `ha`, `t`. The order is part of the tokenizer, and a model knows
# only the cuts that it was trained on.
#
# </details>
#
# ### Bytes
#
# One gap remains: a *character* that was not in the training text. There are over a hundred
# thousand. But a computer stores each as one to four **bytes**, in the encoding UTF-8, and there
# are only 256 of those. So real tokenizers start from bytes. Ids 0 to 255 are the bytes themselves,
# and merge number $i$, counted from 0, makes id $256 + i$. No text is ever unknown.

# %%
print(list("café".encode()))

merges = tokens.train(WEEK, 250)
print("the first merges:", merges[:4])

sentence = "The baker made a café au lait."
ids = tokens.encode(sentence, merges)
assert tokens.decode(ids, merges) == sentence
pieces_strip(
    ids, merges, "Familiar stretches are whole, strange ones are spelt, and é takes two bytes"
)

# %% [markdown]
# The model gets the numbers under the boxes, and nothing else. It cannot *see* the letters inside a
# token, which is why counting them is hard for it. (Our tokens may run across a space. GPT-2 first
# splits the text into words, each with its leading space, and merges only within those.)

# %%
merges_explorer()

# %% [markdown]
# ## Vocabulary against length
#
# Each merge adds one token to the vocabulary, and shortens the text.
#
# **Predict.** Does the 200th merge save as much as the 20th? And does Sunday shrink as fast as the
# week did?

# %%
counts_of_merges = np.arange(0, 251, 10)
shrunk = {
    name: [len(tokens.encode(part, merges[:n])) / len(part) for n in counts_of_merges]
    for name, part in {
        "the week, which it learned from": WEEK,
        "Sunday, which is new": SUNDAY,
    }.items()
}

line_plot(
    256 + counts_of_merges,
    shrunk,
    dashed=["Sunday, which is new"],
    title="Each merge saves less than the last, and less still on new text",
    x_label="vocabulary size",
    y_label="tokens for each character",
    y_limits=(0, 1.05),
)

# %% [markdown]
# The gains dwindle, while the cost does not: each token adds a row to the embedding and another to
# the head, which in nanochat d20 is $2 \times 1{,}280$ parameters. Rare tokens also get few
# examples to learn from. Real models stop somewhere from 30,000 to 260,000 tokens, where English
# runs to about four characters a token. Text unlike the tokenizer's training text takes more, so
# the same sentence in another language may fill several times as much of the context.
#
# ## Greedy decoding
#
# Now the other door. A model gives a **logit** to every token, and softmax makes those into
# probabilities. To keep our eyes on the choosing, we use the simplest model there is: a table of
# how often each word of the diary followed each other, with a little doubt spread over all words.
#
# **Predict.** The obvious rule, called **greedy**, is to take the likeliest token every time. What
# kind of text does it write?

# %%
words, _, logits = word_model()  # logits[i] scores every word as the one after words[i]


def write(choose, n=24):
    written = [words.index("a")]
    for _ in range(n):
        written.append(choose(logits[written[-1]]))
    return " ".join(words[i] for i in written)


print(write(np.argmax))

# %% [markdown]
# It goes round in a circle. The same word always gets the same answer, so once a word comes back,
# everything after it does. Large models see more context and fall into longer loops, but they fall.
# Real text is not the likeliest text: it holds a steady trickle of surprises.
#
# So let us **sample**: draw each token at random, as often as its probability says. Lay the
# probabilities end to end from 0 to 1, throw a random number at that line, and see whose stretch it
# hits.

# %%
rng = np.random.default_rng(1)


def draw(probs):
    return int((probs.cumsum() <= rng.random()).sum())  # how many stretches lie wholly before it


for _ in range(3):
    print(write(lambda scores: draw(softmax(scores))))

# %% [markdown]
# No loops now, but there are stumbles. Each unlikely word is rare, yet there are so many that
# together they are drawn quite often, and the model must carry on from whatever was drawn. Three
# knobs lie between these two extremes.
#
# ## Temperature
#
# Divide the logits by a number $T$, the **temperature**, before softmax. You know from lesson 01
# what stretching and squeezing the gaps does. Here are five drinks that might follow *a cup of*.

# %%
drinks = ["milk", "coffee", "soup", "tea", "mocha"]
probs = np.array([0.10, 0.45, 0.05, 0.25, 0.15])
scores = np.log(probs)  # logits that give these probabilities

look = {"limits": (0, 1), "width": 226}
row(*(bar_chart(drinks, softmax(scores / t), title=f"T = {t}", **look) for t in (0.5, 1, 2)))

# %% [markdown]
# Below 1 the rich get richer, and above 1 the field levels. The order never changes. As $T$ nears 0
# everything goes to the leader, so $T = 0$ is taken to mean greedy. It must be a special case in
# the code, since nothing can be divided by 0.
#
# ### The trap: dividing the wrong thing
#
# **Predict.** Someone divides the *probabilities* by $T = 0.5$, and scales them to sum to 1 again.
# Someone else divides them and applies softmax. What does each get?

# %%
attempts = {
    "softmax(logits / T)": softmax(scores / 0.5),
    "probs / T, rescaled": (probs / 0.5) / (probs / 0.5).sum(),
    "softmax(probs / T)": softmax(probs / 0.5),
}
table(["", *drinks], [("the model", *probs), *((name, *p) for name, p in attempts.items())])

# %% [markdown]
# The first attempt changes nothing, since the rescaling undoes it. The second is worse:
# probabilities differ by less than 1, so as logits they are nearly level, and a *low* temperature
# has made soup more than twice as likely. Temperature belongs to logits. (The logarithms of the
# probabilities are logits too, so dividing those is right.)
#
# ## Top-k
#
# Temperature shrinks the unlikely tokens, but never removes them. **Top-k** keeps the $k$
# likeliest, sets the rest to 0, and divides by what is left so that the total is 1 again.

# %%
order = np.argsort(-probs)  # the positions of the drinks, likeliest first
top_2 = np.zeros(5)
top_2[order[:2]] = probs[order[:2]]

print("order:", order, " kept:", top_2, " renormalised:", top_2 / top_2.sum())

# %% [markdown]
# ## Top-p
#
# A fixed $k$ is too many when only one word fits, and too few when fifty do. **Top-p** counts
# probability in place of tokens: it keeps the *fewest* likeliest tokens whose total reaches $p$.
#
# **Predict.** With $p = 0.8$, how many drinks stay?

# %%
running = probs[order].cumsum()
before = running - probs[order]

table(
    ["drink", "probability", "total before it", "total with it", "kept?"],
    [
        (drinks[i], probs[i], b, r, "yes" if b < 0.8 else "no")
        for i, b, r in zip(order, before, running, strict=True)
    ],
)

# %% [markdown]
# Three. Coffee and tea come to only 0.70, so mocha, which *crosses* the line, is needed too. A
# token stays if the total **before** it is still short of $p$. Testing the total *with* it is the
# classic bug: it drops the crossing token, and when the leader alone passes $p$ it drops
# everything. Notice also that we sorted. The result has to go back into the vocabulary's order, or
# you draw the right probability for the wrong word.

# %%
from course_lib.sampling import next_token_probs

kept = []
for word in ["cup", "the"]:
    after = logits[words.index(word)]
    by_k, by_p = next_token_probs(after, top_k=5), next_token_probs(after, top_p=0.9)
    kept.append((word, softmax(after).max(), np.count_nonzero(by_k), np.count_nonzero(by_p)))

table(["after", "the leader has", "top-k 5 keeps", "top-p 0.9 keeps"], kept)

# %% [markdown]
# Top-p keeps few when the model is sure, and many when it is not.
#
# ## All three together
#
# The usual order is temperature, then top-k, then top-p, each acting on what the last one left,
# renormalised. The order matters. After top-k with $k = 3$, coffee and tea hold
# $0.70 / 0.85 = 0.82$, so top-p at 0.8 now stops at two.

# %%
settings = [{"top_p": 0.8}, {"top_k": 3, "top_p": 0.8}, {"temperature": 2, "top_p": 0.8}]
table(["settings", *drinks], [(s, *next_token_probs(scores, **s)) for s in settings])

# %%
sampling_explorer()

# %% [markdown]
# There is no best setting. Where one answer is right, as in a sum, go low or greedy. For a story, a
# temperature near 1 with top-p near 0.9 is a common start. None of this changes the model: it
# changes only how we read it.
#
# ## Recap
#
# BPE starts from bytes and merges the commonest pair again and again. Its list of merges, replayed
# in order, cuts any text, and each merge trades a row of parameters for a shorter sequence. At the
# other end, greedy decoding loops and plain sampling stumbles. Temperature divides the logits,
# top-k keeps a fixed number of tokens, and top-p keeps the fewest that reach a total, the crossing
# one included.
#
# ## The worksheet
#
# In [worksheet 08](../exercises/08_tokens_and_sampling.ipynb) you write a BPE encoder and a
# sampler. If you have a model from `course train`, try the knobs on it with
# `course sample --temperature 0.5 --top-p 0.9`. [Lesson 09](09_parameter_counting.ipynb) counts
# what a vocabulary costs.
#
# ## Further reading
#
# - Sennrich, Haddow and Birch (2015), [Neural Machine Translation of Rare Words with Subword
#   Units](https://arxiv.org/abs/1508.07909). BPE for language.
# - Petrov and others (2023), [Language Model Tokenizers Introduce Unfairness Between
#   Languages](https://arxiv.org/abs/2305.15425).
# - Holtzman and others (2019), [The Curious Case of Neural Text
#   Degeneration](https://arxiv.org/abs/1904.09751). The loops, and top-p, which it calls nucleus
#   sampling.
