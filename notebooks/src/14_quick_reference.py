# %% [markdown]
# # 14. Quick reference
#
# The course on one page, for looking things up. Run the first cell, and then any other by itself.
# Every snippet is checked as it runs, and every figure is computed. The code behind a table is
# folded away; click its grey line to open it.
#
# [Notation](#Notation) · [Formulas](#Formulas) · [Shapes](#Shapes) · [Snippets](#Snippets) ·
# [Counting](#Counting) · [Well-known models](#Well-known-models) · [Symptom to
# cause](#Symptom-to-cause) · [Often misquoted](#Often-misquoted) · [Topic to
# lesson](#Topic-to-lesson) · [Papers](#Papers) · [A final checklist](#A-final-checklist)

# %%
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from course_kit.configs import count_model
from course_kit.drawing import table
from course_lib import attention as lib
from course_lib import calculate_params, counting
from course_lib.counting import format_bytes
from course_lib.models import GPT, GPTConfig, generate, trace

# %% [markdown]
# ## Notation
#
# | here | means | elsewhere |
# | :-- | :-- | :-- |
# | `d_model`, $D$ | width of the stream | `n_embd`, `hidden_size` |
# | `n_layers`, $L$ | number of blocks | `n_layer`, `num_hidden_layers`, depth |
# | `n_heads` | query heads in a block | `n_head`, `nhead`, `num_attention_heads` |
# | `n_kv_heads` | key and value heads | `n_kv_head`, `num_key_value_heads` |
# | `d_head`, $d_k$ | width of one head | `head_dim`, `d_kv` |
# | `d_ff` | width inside the MLP, or FFN | `dim_feedforward`, `intermediate_size` |
# | `vocab_size`, $V$ | number of different tokens | |
# | `context` | the most tokens read at once | `block_size`, `n_positions`, `sequence_len` |
#
# Weights apply as `x @ w`; `nn.Linear` stores the transpose. In a mask, True means "may attend", as
# in `F.scaled_dot_product_attention`; in `nn.MultiheadAttention` it means the opposite.
#
# ## Formulas
#
# | | |
# | :-- | :-- |
# | softmax | $e^{s_j - m} \,/\, \sum_i e^{s_i - m}$, with $m$ the maximum of that row |
# | attention | $\mathrm{softmax}(QK^\top / \sqrt{d_k}) \, V$, with hidden scores set to $-\infty$ first |
# | multi-head | project, split, attend, merge, project by $W_O$ |
# | angle of pair $i$ at position $p$ | $\phi = p \cdot \text{base}^{-2i/d}$ |
# | sinusoids | $\sin\phi$ in column $2i$, and $\cos\phi$ in column $2i + 1$ |
# | RoPE, on Q and K | $(a, b) \to (a\cos\phi - b\sin\phi, \; a\sin\phi + b\cos\phi)$ |
# | LayerNorm | $(x - \mu) / \sqrt{\sigma^2 + \epsilon} \cdot g + b$ |
# | RMSNorm | $x / \sqrt{\mathrm{mean}(x^2) + \epsilon}$, often times a gain |
# | MLP | $\mathrm{activation}(x W_1 + b_1) \, W_2 + b_2$ |
# | gated MLP | $(\mathrm{SiLU}(x W_\text{gate}) \odot x W_\text{up}) \, W_\text{down}$ |
# | QK norm | RMSNorm on each head's queries and keys, before the scores |
# | softcap | $15 \tanh(z / 15)$ |
# | post-norm sublayer | $x \leftarrow \mathrm{norm}(x + f(x))$ |
# | pre-norm sublayer | $x \leftarrow x + f(\mathrm{norm}(x))$, and a final norm after the last |
# | loss at one position | $\ln \sum_j e^{z_j} - z_\text{target}$, which is $\ln V$ for a blind guess |
# | sampling | $\mathrm{softmax}(z / T)$, then top-k, then top-p, renormalising after each |
#
# ## Shapes
#
# Traced from a real model, with a different size on every axis: batch 2, 5 tokens, `d_model` 24, 3
# heads of 8, `d_ff` 96 and a vocabulary of 100.

# %% jupyter={"source_hidden": true}
model = GPT(GPTConfig(vocab_size=100, d_model=24, n_layers=1, n_heads=3, context=16))
axes = {2: "batch", 5: "n", 24: "d_model", 3: "n_heads", 8: "d_head", 96: "d_ff", 100: "vocab_size"}
wanted = ("embedding", "query", "attend", "output", "up", "down", "head")

parts = [
    part
    for part in trace(model, torch.zeros(2, 5, dtype=torch.long))
    if part.name.split(".")[-1] in wanted
]
table(
    ["part", "in", "out", "axes out"],
    [
        (
            p.name.removeprefix("blocks.0."),
            p.input_shape,
            p.output_shape,
            ", ".join(axes[size] for size in p.output_shape),
        )
        for p in parts
    ],
)

# %% [markdown]
# Inside `attend`, the scores and weights are `(batch, n_heads, n_q, n_k)`. A causal mask is
# `(n, n)`, and a padding mask beside heads is `(batch, 1, 1, n_k)`.
#
# ## Snippets
#
# **Causal multi-head attention**, from the library and from torch.

# %%
rng = np.random.default_rng(0)
x, (w_q, w_k, w_v, w_o) = rng.normal(size=(2, 5, 24)), rng.normal(size=(4, 24, 24)) / 5

from_numpy = lib.multi_head_attention(x, w_q, w_k, w_v, w_o, n_heads=3, mask=lib.causal_mask(5))

q, k, v = (torch.tensor(x @ w).unflatten(-1, (3, 8)).transpose(1, 2) for w in (w_q, w_k, w_v))
heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
from_torch = heads.transpose(1, 2).flatten(2) @ torch.tensor(w_o)

assert np.allclose(from_numpy, from_torch.numpy())

# %% [markdown]
# **A training loop, and writing.** A sound model can learn one short text by heart in a few steps.
# Try that before any long run.

# %%
torch.manual_seed(0)
model = GPT(GPTConfig(vocab_size=10, d_model=24, n_layers=1, n_heads=3, context=16))
optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
text = torch.tensor([[3, 1, 4, 1, 5, 9, 2, 6, 5, 3]])

model.train()
for _ in range(100):
    logits = model(text[:, :-1])
    loss = F.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

written = generate(model, [3], 9, temperature=0)
assert written == text[0, 1:].tolist()
print(written)

# %% [markdown]
# **A test for leaks.** Change the last token, and no earlier output may move.

# %%
model = GPT(GPTConfig(vocab_size=10, d_model=24, n_layers=2, n_heads=3, context=16)).eval()

with torch.no_grad():
    before, after = model(torch.tensor([[1, 2, 3, 4], [1, 2, 3, 9]]))

assert torch.allclose(before[:-1], after[:-1], atol=1e-6)
assert not torch.allclose(before[-1], after[-1], atol=1e-6)  # so the test can fail

# %% [markdown]
# **Counting a module**, without the memory for it.

# %%
with torch.device("meta"):
    layer = nn.TransformerEncoderLayer(d_model=512, nhead=8, dim_feedforward=2048)

print(f"{sum(p.numel() for p in layer.parameters()):,}")

# %% [markdown]
# ## Counting
#
# | | parameters |
# | :-- | :-- |
# | linear layer | in × out, and out more with a bias |
# | embedding, untied head | $VD$ each; a tied head adds none |
# | position table | context × $D$; sinusoids and RoPE have none |
# | norm | $2D$ for LayerNorm, $D$ for RMSNorm with a gain |
# | attention | $4D^2$ at any number of heads; K and V shrink with shared heads |
# | MLP | $2D$ × `d_ff`, or $3D$ × `d_ff` if gated |
# | the encoder layer of Problem 1.1 | $4D^2 + 9D + (2D + 1)$ × `d_ff` |
# | nanochat | $2VD + 12LD^2$, with $D = 64L$ |

# %% jupyter={"source_hidden": true}
d20 = count_model("d20")  # or any preset, config file or config dict

table(
    ["cost", "rule", "d20"],
    [
        ("parameters", "2VD + 12LD²", f"{d20.total:,}"),
        (
            "weights in bf16",
            "2 bytes a parameter",
            format_bytes(counting.weight_bytes(d20, "bf16")),
        ),
        (
            "training with Adam",
            "16 bytes a parameter, and activations",
            format_bytes(16 * d20.total),
        ),
        (
            "KV cache, one full context",
            "2 × L × n_kv_heads × d_head × tokens × 2 bytes",
            format_bytes(counting.cache_bytes(d20)),
        ),
        (
            "training FLOPs a token",
            "6 × (parameters − untied embedding) + 12 × L × D × context",
            f"{counting.training_flops(d20):,}",
        ),
    ],
)

# %% [markdown]
# ## Well-known models

# %% jupyter={"source_hidden": true}
names = [
    "t5-small",
    "bert-base",
    "bert-large",
    "gpt2",
    "gpt2-xl",
    "gpt3-175b",
    "d20",
    "d32",
    "llama-2-7b",
    "llama-3.1-8b",
    "llama-3.1-70b",
    "mixtral-8x7b",
]
known = {name: count_model(name) for name in names}

table(
    [
        "model",
        "n_layers",
        "d_model",
        "heads",
        "KV heads",
        "d_ff",
        "vocab_size",
        "context",
        "parameters",
    ],
    [
        (
            name,
            (s := m.sizes).n_layers,
            s.d_model,
            s.n_heads,
            s.n_kv_heads,
            s.d_ff,
            s.vocab_size,
            s.context,
            m.total,
        )
        for name, m in known.items()
    ],
)

# %% [markdown]
# | | attention | norm | positions | MLP | head |
# | :-- | :-- | :-- | :-- | :-- | :-- |
# | 2017 | encoder and decoder | post, LayerNorm | sinusoids | ReLU | tied |
# | BERT | encoder | post, LayerNorm | learned | GELU | tied |
# | T5 | encoder and decoder, `n_layers` each | pre, RMSNorm | a bias by distance | ReLU | tied |
# | GPT-2, GPT-3 | decoder | pre, LayerNorm | learned | GELU | tied |
# | Llama, Mixtral | decoder | pre, RMSNorm | RoPE | gated; Mixtral has 8 | untied |
# | nanochat | decoder, QK norm | pre, RMSNorm without gain | RoPE | squared ReLU | untied |
#
# ## Symptom to cause
#
# | you see | suspect | test |
# | :-- | :-- | :-- |
# | **equal weights** | equal keys; tiny scores; division by $d_k$; softmax twice | print the spread of a row of scores |
# | one weight near 1 from the start | no division by $\sqrt{d_k}$ | the same |
# | columns sum to 1, and rows do not | softmax on the wrong axis | `weights.sum(-1)` |
# | **NaN** in a softmax | no maximum subtracted, or the global one; a fully masked row; 0 times infinity | `mask.any(-1).all()`, and the scores' range |
# | an infinite loss | the logarithm of a softmax | give the loss logits |
# | NaN after some steps | too high a learning rate; a norm without $\epsilon$ | divide the rate by ten |
# | **a shape error** | `.T` on a batch; a reduction without `keepdims`; `nn.Linear`'s transposed weight | print every shape |
# | the right shape and wrong numbers | one reshape for the heads; a square input hiding an axis | a different size on every axis |
# | a loss that is too good | unshifted targets; a leaking mask or reshape | the test for leaks, above |
# | a loss stuck near $\ln V$ | layers in a plain list; no `step`; a tiny rate | count `parameters()`; learn one text by heart |
# | a loss that swings | no `zero_grad`; too high a rate | read the loop |
# | two answers to one input | dropout left on | `model.eval()` |
# | loaded weights write badly | another RoPE convention; tiled KV heads; a transpose | compare logits with a trusted version |
# | other text with the cache | the mask's corner; positions from 0 | compare with and without |
# | **slow training** | a small batch; a Python loop over heads; explicit attention; float64 | measure tokens a second |
# | out of memory | activations; testing without `no_grad` | halve the batch |
#
# ## Often misquoted


# %% jupyter={"source_hidden": true}
def classic(d_model=768, n_layers=16, tied=False):
    return calculate_params(50_304, d_model, n_layers, n_positions=256, norm="layer", tied=tied)[
        "total"
    ]


def size(name):
    return f"{count_model(name).total / 1e6:,.0f}M"


errors = [
    f"{name} {count_model(name).rule_of_thumb_error:+.0%}"
    for name in ("gpt2", "llama-3.1-8b", "mixtral-8x7b")
]
old, new = counting.encoder_layer_params(512, 8, 2048), counting.encoder_layer_params(512, 16, 4096)
old_ffn, new_ffn = (counting.encoder_layer_ledger(d_ff=d_ff).parts["mlp"] for d_ff in (2048, 4096))

table(
    ["said", "true", "lesson"],
    [
        ("2VD + 12LD² fits any transformer", "off by: " + ", ".join(errors), "09"),
        (
            "16 × 768 is 150M, or 190,711,296",
            f"it is {classic():,}, or tied {classic(tied=True):,}",
            "09",
        ),
        (
            "8 × 1088 is the size of 16 × 768",
            f"only its blocks are; in all {classic(1088, 8):,}",
            "09",
        ),
        ("GPT-2 has 117M and 345M", f"they have {size('gpt2')} and {size('gpt2-medium')}", "09"),
        (
            "GPT-2 has 50,304 tokens",
            f"it has {count_model('gpt2').sizes.vocab_size:,}; nanoGPT pads them",
            "09",
        ),
        (
            "GPT-3 Large is 1.3B, and XL 2.7B",
            f"they have {size('gpt3-large')} and {size('gpt3-xl')}",
            "09",
        ),
        (
            "twice the width is ×4, twice the depth ×2",
            f"for 16 × 768, ×{classic(1536) / classic():.2f} and "
            f"×{classic(n_layers=32) / classic():.2f}",
            "09",
        ),
        ("Problem 1.1 (e) is 66.60%", f"it is {new / old - 1:.2%}", "11"),
        (
            "its FFN exactly doubles",
            f"it is {2 * old_ffn - new_ffn} short: the output bias stays",
            "11",
        ),
        ("twice d_ff about doubles a layer", f"it gives ×{new / old:.2f}", "11"),
        ("activations grow with context squared", "only stored attention maps do", "12"),
        (
            "RMSNorm has no parameters",
            f"nanochat's has none; nn.RMSNorm(8) has {nn.RMSNorm(8).weight.numel()}",
            "05",
        ),
        ("subtract x.max() in softmax", "subtract each row's own maximum", "01"),
        ("LayerNorm divides by std + eps", "by sqrt(var + eps)", "05"),
        (
            "similar Q and K give equal weights",
            "they give peaks; equal keys give equal weights",
            "01",
        ),
    ],
)

# %% [markdown]
# ## Topic to lesson
#
# | topic | lesson |
# | :-- | :-- |
# | axes, broadcasting, `keepdims`, batched `@` | [00](00_welcome.ipynb) |
# | query, key and value; softmax; why $\sqrt{d_k}$ | [01](01_attention_basics.ipynb) |
# | self- and cross-attention; causal and padding masks; RNNs | [02](02_self_attention.ipynb) |
# | heads; split and merge; the output projection | [03](03_multi_head_attention.ipynb) |
# | sinusoids; learned positions; RoPE | [04](04_positional_encoding.ipynb) |
# | skips; the MLP; norms; dropout; encoders and decoders | [05](05_transformer_block.ipynb) |
# | tensors; autograd; optimisers; modules | [06](06_torch_basics.ipynb) |
# | cross-entropy; baselines; training; Muon | [07](07_mini_gpt.ipynb) |
# | BPE; temperature; top-k; top-p | [08](08_tokens_and_sampling.ipynb) |
# | counting parameters; tying; GPT-2 and GPT-3 | [09](09_parameter_counting.ipynb) |
# | nanochat; QK norm; softcap; GQA and MQA; the meta device | [10](10_nanochat.ipynb) |
# | Problem 1.1 | [11](11_problem_1_1.ipynb) |
# | memory; activations; the KV cache; FLOPs | [12](12_memory_and_compute.ipynb) |
# | real weights; induction heads; gated MLPs; experts | [13](13_real_models.ipynb) |
#
# ## Papers
#
# | paper | read it for |
# | :-- | :-- |
# | Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762) | the transformer; section 3 is lessons 01 to 05 |
# | Devlin and others (2018), [BERT](https://arxiv.org/abs/1810.04805) | an encoder, trained by filling in blanks |
# | Radford and others (2019), [Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf) | GPT-2: pre-norm, and BPE on bytes |
# | Brown and others (2020), [Language Models are Few-Shot Learners](https://arxiv.org/abs/2005.14165) | GPT-3: the same design, a hundred times as large |
# | Su and others (2021), [RoFormer](https://arxiv.org/abs/2104.09864) | RoPE |
# | Ainslie and others (2023), [GQA](https://arxiv.org/abs/2305.13245) | shared KV heads |
#
# ## A final checklist
#
# With the lessons closed, can you do each of these? The number says where to go if not.
#
# 1. Work out attention for one query on paper, and say why the scores are divided by a *root*. (01)
# 2. Say why a mask acts before softmax, and test one for leaks. (02)
# 3. Give every shape from `(batch, n, d_model)` through the heads and back. (03)
# 4. Explain why RoPE's scores depend only on gaps. (04)
# 5. Write a pre-norm block in two lines, and say what each part is for. (05)
# 6. Write the four lines of a training loop, and say what loss it should start from. (06, 07)
# 7. Say which tokens top-p keeps. (08)
# 8. Derive $2VD + 12LD^2$, count d20, and name five things that the formula assumes. (09, 10)
# 9. Say why 16 heads and twice the `d_ff` make a layer two thirds larger. (11)
# 10. Estimate whether a model can be trained on your GPU, and in how long. (12)
# 11. Design an experiment to show what a head is for. (13)
#
# If you can, open the source of any open language model. You will know nearly every line.
