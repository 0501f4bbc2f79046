# %% [markdown]
# # 12. Memory and compute
#
# nanochat d20 is a file of one or two gigabytes, yet training it can overflow a GPU of 80. Before
# you rent any, two questions need answers, and both can be had from a parameter count and a few
# multiplications. **Will it fit, and how long will it take?**
#
# In about 60 minutes you will be able to:
#
# - work out the memory for a model's weights, and for training it;
# - say how activations and time really grow with the context;
# - build a KV cache, and size it;
# - turn parameters and tokens into FLOPs, hours and dollars.
#
# Every formula is set beside a measurement on a small real model. Timings will differ on your
# computer.

# %%
import time

import numpy as np
import torch

from course_kit.configs import count_model
from course_kit.drawing import bar_chart, line_plot, row, table
from course_kit.pictures.memory_and_compute import cache_picture, fit_explorer
from course_lib import counting
from course_lib.attention import attention, causal_mask, masked_attention
from course_lib.counting import format_bytes, nanochat_ledger
from course_lib.models import (
    GPT,
    GPTConfig,
    Nanochat,
    NanochatConfig,
    explicit_attention,
    generate,
    measure_activation_bytes,
    measure_cache_bytes,
    measure_flops,
    next_token_loss,
)

torch.manual_seed(0)
small = Nanochat(NanochatConfig.from_depth(2, vocab_size=256))  # 2 layers of width 128
ledger = nanochat_ledger(2, vocab_size=256)  # the same model, on paper

# %% [markdown]
# ## Weights
#
# A parameter takes as many bytes as its number format, or **dtype**: 4 in float32, 2 in float16 or
# bfloat16, and 1 in int8. (bfloat16, or bf16, has float32's range with fewer digits, so it seldom
# overflows. int8 rounds each weight to one of 256 levels, and is for finished models.)
#
# Memory is measured in powers of two: a **GiB** is $2^{30}$ bytes, about 7% more than a GB.
# Parameters never are: a billion is $10^9$.
#
# **Predict.** Does a model of 8 billion parameters fit in a GPU of 24 GiB?

# %%
models = {
    name: count_model(name) for name in ["gpt2", "d20", "d32", "llama-3.1-8b", "llama-3.1-70b"]
}

table(
    ["model", "parameters", "float32 (GiB)", "16 bits (GiB)", "int8 (GiB)"],
    [
        (name, m.total, *(m.total * size / 2**30 for size in (4, 2, 1)))
        for name, m in models.items()
    ],
)

# %% [markdown]
# ## Training: four copies
#
# The 8B model fits 24 GiB in 16 bits, so long as you only run it. Training needs more. Let us take
# one step with Adam, and then weigh everything that it has left behind.
#
# **Predict.** How many numbers are kept for each parameter?

# %%
optimiser = torch.optim.AdamW(small.parameters())
text = torch.randint(256, (1, 2049))
next_token_loss(small(text[:, :16]), text[:, 1:17]).backward()
optimiser.step()

kept = {
    "weights": sum(p.nbytes for p in small.parameters()),
    "gradients": sum(p.grad.nbytes for p in small.parameters()),
    "Adam: mean of the gradient": sum(s["exp_avg"].nbytes for s in optimiser.state.values()),
    "Adam: mean of its square": sum(s["exp_avg_sq"].nbytes for s in optimiser.state.values()),
}
kept["in all"] = sum(kept.values())

table(
    ["", "bytes", "for each parameter"],
    [(name, n, n // ledger.total) for name, n in kept.items()],
    total=True,
)

# %% [markdown]
# Four, which in float32 is **16 bytes a parameter**: the *4× rule*. Adam keeps two running averages
# for each one, which is how it gives each its own step size. Training "in 16 bits" does not halve
# this, since the usual way keeps these four in float32: a small step added to a 16-bit weight would
# be rounded away.

# %%
table(
    ["model", "16 bytes a parameter (GiB)"],
    [(name, 16 * m.total / 2**30) for name, m in models.items()],
    fmt=",.1f",
)

# %% [markdown]
# ## Activations
#
# That gives d20 only 8.4 GiB. What else could fill a GPU? The backward pass needs the forward
# pass's intermediate results: a matrix's gradient is made from the input that it saw. So those
# **activations** are kept, for every layer and every token of the batch.
#
# Among them are the attention maps, with $n^2$ entries each. That is, if attention is computed
# *explicitly*, as we wrote it. torch's *fused* attention works through the map a piece at a time,
# keeps none of it, and computes it again on the way back.
#
# **Predict.** It is often said that activations grow with the square of the context. Will four
# times the context take sixteen times the memory?

# %% tags=["nbval-ignore-output"]
contexts = [128, 256, 512, 1024, 2048]
memory, seconds = {"fused": [], "explicit": []}, {"fused": [], "explicit": []}


def best_time(work, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


for kind in memory:
    for n in contexts:
        x, y = text[:, :n], text[:, 1 : n + 1]
        with explicit_attention(small, kind == "explicit"):
            memory[kind].append(measure_activation_bytes(small, x, y) / 2**20)
            seconds[kind].append(
                best_time(lambda x=x, y=y: next_token_loss(small(x), y).backward())
            )
    print(
        f"{kind}, from 512 to 2,048 tokens: memory × {memory[kind][4] / memory[kind][2]:.1f}, "
        f"time × {seconds[kind][4] / seconds[kind][2]:.1f}"
    )

assert memory["fused"][4] < 4.5 * memory["fused"][2]
assert 5 * memory["explicit"][2] < memory["explicit"][4] < 16 * memory["explicit"][2]
look = {
    "x_label": "context",
    "dashed": ["explicit"],
    "markers": True,
    "width": 350,
    "x_ticks": [0, 512, 1024, 2048],
    "x_limits": (0, 2100),
}
row(
    line_plot(
        contexts,
        memory,
        title="Memory: fused is a straight line",
        y_label="activations (MiB)",
        **look,
    ),
    line_plot(contexts, seconds, title="Time: both bend upwards", y_label="seconds a step", **look),
)

# %% [markdown]
# No. Only a stored map grows with the square. Everything else is so many numbers for each token,
# and with fused attention that is all there is. *Time* is another matter, since every score must
# still be computed: it has a part that grows with $n$, and a part that grows with $n^2$ and takes
# over in the end.
#
# The course's calculator adds up what each layer keeps, which for nanochat is about 18 vectors of
# the model's width for each token and block, and the logits. Here it is against torch.

# %% tags=["nbval-ignore-output"]
compared = []
for depth, vocab_size, batch, n in [(2, 256, 4, 128), (4, 1024, 1, 256), (2, 8192, 2, 64)]:
    model = Nanochat(NanochatConfig.from_depth(depth, vocab_size=vocab_size))
    x = torch.randint(vocab_size, (batch, n))
    measured = measure_activation_bytes(model, x, x)
    estimate = counting.activation_bytes(nanochat_ledger(depth, vocab_size=vocab_size), batch, n)
    assert abs(estimate / measured - 1) < 0.15
    compared.append(
        (f"d{depth}", vocab_size, f"{batch} × {n}", estimate, measured, estimate / measured - 1)
    )

table(
    ["model", "vocabulary", "batch × context", "estimate (bytes)", "measured", "error"],
    compared,
    fmt="+.1%",
)

# %%
needs = counting.training_memory(models["d20"], batch=16, context=2048, dtype="bf16")

bar_chart(
    list(needs),
    list(needs.values()),
    title="d20 on 16 texts of 2,048 tokens: the activations dwarf the model",
    fmt=format_bytes,
)

# %% [markdown]
# This is an estimate for plain torch with Adam. nanochat itself needs less, as Muon keeps one
# average and a compiler drops some activations. But the moral holds: when training runs out of
# memory, lower the batch first. You can add up the gradients of several small batches before each
# step, and get the same result as from one large one.
#
# ## The KV cache
#
# Writing has no backward pass, but it has a waste of its own. For each new token we have been
# running the model on the whole text again.
#
# **Predict.** We append a sixth token to a text of five. Under a causal mask, which of the first
# five tokens' keys, values and outputs change?
#
# <details><summary>Show the answer</summary>
#
# None, in any layer: nothing may read a later token. And the new token needs only its own query,
# with everyone's keys and values. The old queries are of no further use.
#
# </details>
#
# So we keep the keys and values, in a **KV cache**, and run the model on the new token alone.

# %%
q, k, v = np.random.default_rng(0).standard_normal((3, 6, 4))
all_at_once, _ = masked_attention(q, k, v, causal_mask(6))

k_cache, v_cache = k[:5], v[:5]  # kept from the earlier steps
k_all = np.concatenate([k_cache, k[5:]])
v_all = np.concatenate([v_cache, v[5:]])
newest, weights = attention(q[5:], k_all, v_all)  # no mask: the newest token may see everything

print(
    "map:",
    weights.shape,
    " the same as the last row of the whole:",
    np.allclose(newest, all_at_once[5:]),
)

# %% [markdown]
# ### The trap: which corner?
#
# Sometimes several tokens are new at once, as when you add a message to a chat. They must not read
# each other's future, so the mask is back, and it is no longer square.

# %%
cache_picture(n_old=4, n_new=2)

# %% [markdown]
# **Predict.** `np.tri(2, 6)` is a lower triangle of the right shape. Is it the right mask?

# %%
masks = {
    "np.tri(2, 6)": np.tri(2, 6, dtype=bool),
    "no mask": np.ones((2, 6), dtype=bool),
    "the last two rows of the causal mask": causal_mask(6)[4:],
}
tried = []
for name, mask in masks.items():
    output, _ = masked_attention(q[4:], k, v, mask)
    tried.append((name, *mask.astype(int), np.allclose(output, all_at_once[4:])))

table(["mask", "token 4 reads", "token 5 reads", "right?"], tried)

# %% [markdown]
# That triangle starts in the top left corner, as if the new tokens were tokens 0 and 1, and so it
# hides most of the cache. torch's `is_causal=True` does the same. Positions have a like trap: a new
# token's RoPE angle, or its row of the position table, is that of position `n_old`, not 0. The test
# for all of these is one: **with and without the cache, the results must be the same.**
#
# ### What it saves
#
# We let two untrained models write 150 tokens, both ways.

# %% tags=["nbval-ignore-output"]
writers = {
    "GPT-2's layout": GPT(GPTConfig(256, d_model=128, n_layers=2, n_heads=2, context=512)),
    "nanochat": Nanochat(NanochatConfig.from_depth(2, vocab_size=256)),
}
timed = []
for name, writer in writers.items():
    for parameter in writer.parameters():
        torch.nn.init.normal_(parameter, std=0.1)  # a fresh nanochat's logits would all be zero
    written, took = [], []
    for use_cache in (False, True):
        began = time.perf_counter()
        written.append(generate(writer, text[0, :250], 150, seed=0, use_cache=use_cache))
        took.append(time.perf_counter() - began)
    assert written[0] == written[1]
    timed.append((name, written[0] == written[1], *took, took[0] / took[1]))

table(["model", "the same tokens?", "seconds without", "with the cache", "times faster"], timed)

# %% [markdown]
# The gain grows with the text and with the model. In one this small, most of what is left is
# Python's own time.
#
# ### What it costs
#
# For each token, each layer keeps a key and a value for each KV head:
#
# $$\text{bytes} = 2 \times n_\text{layers} \times n_\text{kv heads} \times d_\text{head}
# \times \text{tokens} \times \text{batch} \times \text{bytes a value}.$$

# %%
print(
    "formula:",
    2 * 2 * 1 * 128 * 100 * 1 * 4,
    " measured:",
    measure_cache_bytes(small, text[:, :100]),
)

caches = []
for name in ["d20", "d20-mqa", "llama-2-7b", "llama-3.1-8b"]:
    s = count_model(name).sizes
    per_token = 2 * s.n_layers * s.n_kv_heads * s.d_head * 2  # in 16 bits
    caches.append(
        (
            name,
            s.n_layers,
            s.n_heads,
            s.n_kv_heads,
            format_bytes(per_token),
            format_bytes(per_token * 2048 * 32),
        )
    )

table(["model", "layers", "heads", "KV heads", "one token", "32 texts of 2,048"], caches)

# %% [markdown]
# The weights are shared by everyone who talks to a model, but each conversation has its own cache,
# and a few dozen outweigh the model. This is why lesson 10's shared KV heads matter.

# %%
fit_explorer()

# %% [markdown]
# ## FLOPs
#
# Now for time. Work is counted in floating-point operations, **FLOPs**, and nearly all of it is in
# matrix products. When a token goes through a matrix, each entry is used in one multiplication and
# one addition: **2 FLOPs a parameter**. The embedding is the exception, as looking up a row is
# free.
#
# Attention has two products with no parameters in them, the scores and the mix of values. For one
# token, each takes $2 \times \text{context} \times d_\text{model}$ in each layer.
#
# **Predict.** How much more work is the backward pass than the forward?

# %%
in_matrices = ledger.total - ledger.parts["embedding"]
forward = 2 * in_matrices + 4 * 2 * 128 * 64  # 2 layers, width 128, context 64

x = text[:, :64]
table(
    ["FLOPs a token", "formula", "torch counts"],
    [
        ("forward", forward, measure_flops(small, x) // 64),
        ("forward and backward", 3 * forward, measure_flops(small, x, backward=True) // 64),
    ],
)

# %% [markdown]
# Twice as much, since each product has two gradients, one for each of its sides. So training costs
#
# $$6 \, (\text{parameters} - \text{embedding}) + 12 \times n_\text{layers} \times d_\text{model}
# \times \text{context}$$
#
# FLOPs a token. (If the head is tied, subtract nothing: its table is multiplied at the top.) People
# often keep only "6 a parameter".
#
# ## What d20 and d32 cost
#
# nanochat trains on 20 tokens for each parameter, a ratio that has been found to get about the most
# from a given amount of work. An H100 GPU can do 989 trillion FLOPs a second in bf16, and nanochat
# keeps it about 51% busy; that share is called the **utilisation**. Eight of them were rented for
# 24 dollars an hour.
#
# **Predict.** d32 has 3.3 times the parameters of d20. How many times the cost?

# %%
bills = []
for name in ["d20", "d32"]:
    m = models[name]
    per_token = (
        6 * (m.total - m.parts["embedding"]) + 12 * m.sizes.n_layers * m.sizes.d_model * 2048
    )
    assert per_token == counting.training_flops(m)
    n_tokens = 20 * m.total
    hours = per_token * n_tokens / (8 * 989e12 * 0.51) / 3600
    bills.append(
        (name, per_token, n_tokens, f"{per_token * n_tokens:.1e}", hours, round(24 * hours))
    )

table(["model", "FLOPs a token", "tokens", "FLOPs in all", "hours", "dollars"], bills, fmt=".1f")

# %% [markdown]
# Over eleven times: each token costs more, *and* there are more tokens, so the bill grows with the
# square of the size. The published times are about 4 hours for d20, which includes the tokenizer,
# the tests and teaching it to chat, and about 33 for d32. A line of arithmetic has come close to
# both.
#
# ## Recap
#
# Weights take 4, 2 or 1 bytes each, and training with Adam takes 16, plus activations. Those grow
# in step with batch and context, unless the attention maps are stored. Writing keeps each token's
# keys and values, so that only new tokens are computed, under the *last* rows of the causal mask.
# Training costs about 6 FLOPs for each parameter and token, and a real GPU delivers about half of
# its peak. `course count d20` prints all of this for any model.
#
# ## The worksheet
#
# In [worksheet 12](../exercises/12_memory_and_compute.ipynb) you build the cache for any shapes,
# and price a training run. [Lesson 13](13_real_models.ipynb) opens up a model that someone else has
# paid for.
#
# ## Further reading
#
# - Rajbhandari and others (2019), [ZeRO](https://arxiv.org/abs/1910.02054). Section 3 asks where
#   all the memory went, and the rest shares the four copies out among GPUs.
# - Dao and others (2022), [FlashAttention](https://arxiv.org/abs/2205.14135). Fused attention.
# - Hoffmann and others (2022), [Training Compute-Optimal Large Language
#   Models](https://arxiv.org/abs/2203.15556). Where 20 tokens a parameter comes from.
