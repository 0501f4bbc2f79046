# %% [markdown]
# # 14. Quick reference
#
# This page sums up the course, so that you can look things up. Run the first cell. After that, you
# can run any other cell on its own. Each snippet checks its own result when it runs. The code that
# makes a table is folded away; click its grey line to open it.
#
# [Notation](#Notation) · [Formulas](#Formulas) · [Shapes](#Shapes) · [Snippets](#Snippets) ·
# [Counting](#Counting) · [Well-known models](#Well-known-models) · [Symptom to
# cause](#Symptom-to-cause) · [Common mistakes](#Common-mistakes) · [Glossary](#Glossary) · [Topic to
# lesson](#Topic-to-lesson) · [Practice](#Practice) · [Papers](#Papers) · [A final
# checklist](#A-final-checklist)

# %%
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from course_kit.configs import count_model
from course_kit.drawing import table
from course_lib import calculate_params, counting
from course_lib.attention import causal_mask, multi_head_attention
from course_lib.counting import format_bytes
from course_lib.models import GPT, GPTConfig, generate, trace

# %% [markdown]
# ## Notation
#
# | our name | meaning | in the 2017 paper | in the GPT-3 paper |
# | :-- | :-- | :-- | :-- |
# | `d_model`, $D$ | the width of each token's vector | $d_\text{model}$ | $d_\text{model}$ |
# | `n_layers`, $L$ | the number of blocks, or depth | $N$ | $n_\text{layers}$ |
# | `n_heads` | the number of query heads in a block | $h$ | $n_\text{heads}$ |
# | `n_kv_heads` | the number of key and value heads in a block | | |
# | `d_head`, $d_k$ | the width of one head | $d_k$ and $d_v$ | $d_\text{head}$ |
# | `d_ff` | the width inside the MLP | $d_{ff}$ | $d_\text{ff}$ |
# | `vocab_size`, $V$ | the number of different tokens | | |
# | `context` | the longest text that the model is built or trained for, in tokens | | $n_\text{ctx}$ |
#
# The [glossary](#Glossary) gives the names that other code uses for these sizes.
#
# We apply a weight matrix as `x @ w`, so its shape is (inputs, outputs). `nn.Linear` stores the
# transpose. In our masks, True means "may attend". It means the same in
# `F.scaled_dot_product_attention`, but in `nn.MultiheadAttention` it means "must not attend".
#
# ## Formulas
#
# | name | formula |
# | :-- | :-- |
# | softmax of the scores $s$ | $e^{s_j - m} \,/\, \sum_i e^{s_i - m}$, where $m$ is the largest score in that row |
# | attention | $\mathrm{softmax}(QK^\top / \sqrt{d_k}) \, V$, where masked scores are first set to $-\infty$, and $V$ holds the values |
# | multi-head attention | project, split into heads, attend, merge the heads, and project by $W_O$ |
# | angle of pair $i$ at position $p$, for width $d$ | $\phi = p \cdot \text{base}^{-2i/d}$ |
# | sinusoidal encoding | $\sin\phi$ in column $2i$, and $\cos\phi$ in column $2i + 1$ |
# | RoPE, for each pair in a query or key | $(a, b) \to (a\cos\phi - b\sin\phi, \; a\sin\phi + b\cos\phi)$; nanochat rotates by $-\phi$ |
# | LayerNorm, with gain $g$ and bias $b$ | $(x - \text{mean}) / \sqrt{\text{variance} + \epsilon} \cdot g + b$ |
# | RMSNorm | $x / \sqrt{\mathrm{mean}(x^2) + \epsilon}$, often multiplied by a gain |
# | MLP | $\mathrm{activation}(x W_1 + b_1) \, W_2 + b_2$ |
# | gated MLP | $(\mathrm{SiLU}(x W_\text{gate}) \odot x W_\text{up}) \, W_\text{down}$, where $\odot$ multiplies entry by entry |
# | QK norm | RMSNorm of each head's queries and keys, before the scores are computed |
# | nanochat's softcap of the logits $z$ | $15 \tanh(z / 15)$ |
# | post-norm, where $f$ is attention or the MLP | $x \leftarrow \mathrm{norm}(x + f(x))$ |
# | pre-norm | $x \leftarrow x + f(\mathrm{norm}(x))$, with one more norm after the last block |
# | cross-entropy loss at one position | $\ln \sum_j e^{z_j} - z_\text{target}$, which is the logarithm of `vocab_size` if all logits are equal |
# | sampling at temperature $T$ | $\mathrm{softmax}(z / T)$, then top-k, then top-p, renormalising after each |
#
# These come from lessons 15 to 23. A bar, as in $\bar x$, marks the gradient of the loss with respect to $x$.
#
# | name | formula | lesson |
# | :-- | :-- | :-- |
# | backward pass of $Y = XW + b$ | $\bar X = \bar Y W^\top$ and $\bar W = X^\top \bar Y$; $\bar b$ is $\bar Y$ summed over all the tokens | [15](15_backpropagation.ipynb) |
# | backward pass of softmax, with weights $w$ | $\bar s_j = w_j (\bar w_j - \sum_i w_i \bar w_i)$ | [15](15_backpropagation.ipynb) |
# | gradient of the logits, for the mean cross-entropy | $(p - \text{one-hot}(\text{target}))$ / the number of positions | [15](15_backpropagation.ipynb) |
# | central difference | $(f(w + h) - f(w - h)) / 2h$, in float64 with $h$ near $10^{-5}$ | [15](15_backpropagation.ipynb) |
# | place of entry $(i_0, i_1, \ldots)$ in a tensor's memory | $\sum_a i_a \cdot \text{stride}_a$; in a contiguous tensor, an axis's stride is the product of the sizes after it | [16](16_build_nanochat.ipynb) |
# | nanochat's MLP | $\max(x W_\text{up}, 0)^2 \, W_\text{down}$ | [16](16_build_nanochat.ipynb) |
# | starting weights that keep a vector's size | standard deviation $1 / \sqrt{d_\text{in}}$; nanochat starts `output`, `down` and the head at zero | [16](16_build_nanochat.ipynb) |
# | Adam's averages, and their bias correction at step $t$ | $m \leftarrow \beta_1 m + (1 - \beta_1) g$ and $v \leftarrow \beta_2 v + (1 - \beta_2) g^2$; $\hat m = m / (1 - \beta_1^t)$ and $\hat v = v / (1 - \beta_2^t)$ | [17](17_training_loop.ipynb) |
# | an AdamW step, with rate $\eta$ and decay $\lambda$ | $w \leftarrow (1 - \eta \lambda) w - \eta \, \hat m / (\sqrt{\hat v} + \epsilon)$ | [17](17_training_loop.ipynb) |
# | gradient clipping | if the norm of all the gradients together is above the limit, scale them all alike down to it | [17](17_training_loop.ipynb) |
# | tokens in one step | windows in a micro-batch × context × GPUs × micro-batches on each GPU | [17](17_training_loop.ipynb) |
# | bits per byte | the total loss in nats / ($\ln 2 \times$ the total bytes), without special tokens | [18](18_scaling_laws.ipynb) |
# | standard error of a gap between two means | $\sqrt{s_1^2 / n_1 + s_2^2 / n_2}$, where $s$ is the sample standard deviation of $n$ runs | [18](18_scaling_laws.ipynb) |
# | power law with a floor $E$, for $N$ parameters | $\text{loss} = E + a N^{-b}$ | [18](18_scaling_laws.ipynb) |
# | compute, for $N$ parameters and $T$ tokens | $C \approx 6NT$; for large models the loss is lowest near $T = 20N$ | [18](18_scaling_laws.ipynb) |
# | masked loss, over the set $M$ of positions whose target is not $-1$ | $-\frac{1}{\lvert M \rvert} \sum_{i \in M} \ln p_i$, one mean for the whole batch | [19](19_chat_tuning.ipynb) |
# | the course's chat template | `bos`, and then for each exchange: user start, question, user end, assistant start, reply, assistant end; only the reply and its end token are learnt | [19](19_chat_tuning.ipynb) |
# | group advantage of a reward $r$ | $(r - \text{mean}) / (\text{standard deviation} + \epsilon)$, over the replies to one prompt | [20](20_learning_from_rewards.ipynb) |
# | REINFORCE loss, for $N$ replies with advantages $A_i$ | $-\frac{1}{N} \sum_i A_i \ln p(\text{reply}_i)$ | [20](20_learning_from_rewards.ipynb) |
# | clipped loss, for the ratio $\rho = p / p_\text{old}$ | the mean of $-\min(\rho A, \; \mathrm{clip}(\rho, 1 - c, 1 + c) \, A)$ | [20](20_learning_from_rewards.ipynb) |
# | DPO loss, where a reply's gain is $\ln p - \ln p_\text{reference}$ | the mean of $-\ln \sigma(\beta \, (\text{chosen gain} - \text{rejected gain}))$ | [20](20_learning_from_rewards.ipynb) |
# | SiLU | $z \, \sigma(z)$, where $\sigma(z) = 1 / (1 + e^{-z})$ | [21](21_llama_and_lora.ipynb) |
# | LoRA, with rank $r$ | $xW + \frac{\alpha}{r} (xA) B$, where $W$ is frozen, $A$ starts random and $B$ starts as zeros | [21](21_llama_and_lora.ipynb) |
# | merging an adapter | $W + \frac{\alpha}{r} AB$ | [21](21_llama_and_lora.ipynb) |
# | parameters of one adapter | $r \, (d_\text{in} + d_\text{out})$ | [21](21_llama_and_lora.ipynb) |
# | least time for one forward pass | the larger of bytes read / memory bandwidth, and FLOPs / FLOPs per second | [22](22_fast_inference.ipynb) |
# | online softmax, when the maximum rises from $m$ to $m'$ | multiply the old total and the old weighted sum by $e^{m - m'}$; divide once, after the last tile | [22](22_fast_inference.ipynb) |
# | int8, for each column | scale $= \max \lvert w \rvert / 127$, and store $\mathrm{round}(w / \text{scale})$ | [22](22_fast_inference.ipynb) |
# | speculative decoding, with target $p$ and draft $q$ | accept $x$ with probability $\min(1, p(x) / q(x))$; otherwise draw from $\max(p - q, 0)$, normalised | [22](22_fast_inference.ipynb) |
# | expert layer | $\sum_e g_e \, \mathrm{expert}_e(x)$, where the gates $g$ are a softmax over the router's $k$ largest logits, and 0 elsewhere | [23](23_experts.ipynb) |
# | balancing loss, for $N$ experts | $N \sum_e f_e P_e$, where $f_e$ is the load and $P_e$ the mean probability; it is $k$ when the loads are even | [23](23_experts.ipynb) |
# | numbers cached per token and layer, with latent attention | `d_latent`, plus the width of the one RoPE key | [23](23_experts.ipynb) |
#
# ## Shapes
#
# These shapes come from running a small model. Every axis has a different size, so that you can
# tell them apart: a batch of 2 texts, `n` = 5 tokens, `d_model` = 24, 3 heads of width 8, `d_ff` =
# 96 and a vocabulary of 100.

# %% jupyter={"source_hidden": true}
model = GPT(GPTConfig(vocab_size=100, d_model=24, n_layers=1, n_heads=3, context=16))
tokens = torch.zeros(2, 5, dtype=torch.long)
axes = {2: "batch", 5: "n", 24: "d_model", 3: "n_heads", 8: "d_head", 96: "d_ff", 100: "vocab_size"}
wanted = ("embedding", "query", "attend", "output", "up", "down", "head")

rows = []
for part in trace(model, tokens):
    if part.name.endswith(wanted):
        name = part.name.removeprefix("blocks.0.")
        output_axes = ", ".join(axes[size] for size in part.output_shape)
        rows.append((name, part.input_shape, part.output_shape, output_axes))

table(["part", "input", "output", "axes of the output"], rows)

# %% [markdown]
# Inside `attend`, the scores and the attention weights have shape `(batch, n_heads, n_q, n_k)`, for
# `n_q` queries and `n_k` keys. A causal mask has shape `(n, n)`. A padding mask needs the shape
# `(batch, 1, 1, n_k)`, so that it broadcasts over the heads and the queries.
#
# ## Snippets
#
# **Causal multi-head attention**, first with the course's NumPy library and then with torch.

# %%
rng = np.random.default_rng(0)
x = rng.normal(size=(2, 5, 24))
w_q, w_k, w_v, w_o = rng.normal(size=(4, 24, 24)) / 5

from_numpy = multi_head_attention(x, w_q, w_k, w_v, w_o, n_heads=3, mask=causal_mask(5))

# (batch, n, d_model) -> (batch, n, n_heads, d_head) -> (batch, n_heads, n, d_head)
q = torch.tensor(x @ w_q).reshape(2, 5, 3, 8).transpose(1, 2)
k = torch.tensor(x @ w_k).reshape(2, 5, 3, 8).transpose(1, 2)
v = torch.tensor(x @ w_v).reshape(2, 5, 3, 8).transpose(1, 2)
heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
merged = heads.transpose(1, 2).reshape(2, 5, 24)
from_torch = merged @ torch.tensor(w_o)

assert np.allclose(from_numpy, from_torch.numpy())

# %% [markdown]
# **A training loop, and generation.** A model that works should be able to memorise one short text
# quickly. Check that before you start a long training run.

# %%
torch.manual_seed(0)
model = GPT(GPTConfig(vocab_size=10, d_model=24, n_layers=1, n_heads=3, context=16))
optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
text = torch.tensor([[3, 1, 4, 1, 5, 9, 2, 6, 5, 3]])
inputs, targets = text[:, :-1], text[:, 1:]

model.train()
for _ in range(100):
    logits = model(inputs)
    loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

generated = generate(model, prompt=[3], n_tokens=9, temperature=0)
assert generated == targets[0].tolist()
print(generated)

# %% [markdown]
# **A test for leaks.** A causal model leaks if a token can read a later one. To test for that,
# change the last token. No earlier output may change.

# %%
torch.manual_seed(0)
model = GPT(GPTConfig(vocab_size=10, d_model=24, n_layers=2, n_heads=3, context=16)).eval()

with torch.no_grad():
    original = model(torch.tensor([[1, 2, 3, 4]]))
    changed = model(torch.tensor([[1, 2, 3, 9]]))

assert torch.allclose(original[:, :-1], changed[:, :-1], atol=1e-6)
assert not torch.allclose(original[:, -1], changed[:, -1], atol=1e-6)  # the last one must change

# %% [markdown]
# **Counting a module's parameters.** On the meta device, a module has shapes but no numbers, so it
# takes almost no memory.

# %%
with torch.device("meta"):
    layer = nn.TransformerEncoderLayer(d_model=512, nhead=8, dim_feedforward=2048)

n_parameters = sum(parameter.numel() for parameter in layer.parameters())
assert n_parameters == 3_152_384  # Problem 1.1
print(f"{n_parameters:,}")

# %% [markdown]
# ## Counting
#
# | part | parameters |
# | :-- | :-- |
# | linear layer | inputs × outputs, plus one for each output if it has a bias |
# | convolution | for each output channel, a kernel that covers all the input channels, plus one if it has a bias |
# | embedding | $VD$ |
# | output head | $VD$, or none if it is tied to the embedding |
# | position table | `context` × $D$; sinusoids and RoPE have none |
# | norm | $2D$ for LayerNorm, and $D$ for RMSNorm with a gain |
# | attention's matrices | $4D^2$ if the heads together have width $D$; fewer if KV heads are shared |
# | the MLP's matrices | $2D$ × `d_ff`, or $3D$ × `d_ff` if it is gated |
# | a whole nanochat | $2VD + 12LD^2$, where $D = 64L$ |
#
# [Lesson 12](12_memory_and_compute.ipynb) turns a count into memory and arithmetic. Here are the
# results for nanochat d20.

# %% jupyter={"source_hidden": true}
d20 = count_model("d20")  # this also takes another model's name, a config file or a config dict
weights = format_bytes(counting.weight_bytes(d20, "bf16"))
training = format_bytes(16 * d20.total)
cache = format_bytes(counting.cache_bytes(d20, batch=1, context=2048, dtype="bf16"))

table(
    ["cost", "what is counted", "d20"],
    [
        ("parameters", "the embedding, the blocks and the head", d20.total),
        ("weights in bf16", "two bytes per parameter", weights),
        ("training with Adam", "sixteen bytes per parameter, before any activations", training),
        ("KV cache in bf16", "every layer's keys and values, for 2,048 tokens", cache),
        ("forward FLOPs per token", "every matrix product", counting.forward_flops(d20)),
        ("training FLOPs per token", "three times the forward pass", counting.training_flops(d20)),
    ],
)

# %% [markdown]
# To get these figures for another model, run `course count gpt2` in JupyterLab's terminal. In place
# of `gpt2` you can give a model's name on the Hugging Face Hub, a config file or a `.safetensors`
# file. The command says so when it cannot work out a figure for that model.
#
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
size_names = ["n_layers", "d_model", "n_heads", "n_kv_heads", "d_ff", "vocab_size", "context"]

rows = []
for name in names:
    ledger = count_model(name)
    sizes = [getattr(ledger.sizes, size_name) for size_name in size_names]
    rows.append((name, *sizes, ledger.total))

table(["model", *size_names, "parameters"], rows)

# %% [markdown]
# T5 has `n_layers` blocks in its encoder, and as many again in its decoder. BERT is counted without
# the output head that it was trained with. GPT-3's weights are not public, so its count assumes the
# layout of GPT-2.
#
# | model | kind | norm | positions | MLP | output head |
# | :-- | :-- | :-- | :-- | :-- | :-- |
# | the 2017 transformer | encoder and decoder | post-norm, LayerNorm | sinusoids | ReLU | tied |
# | BERT | encoder | post-norm, LayerNorm | learned table | GELU | tied |
# | the original T5 | encoder and decoder | pre-norm, RMSNorm | a learned bias for each range of distances | ReLU | tied |
# | GPT-2 | decoder | pre-norm, LayerNorm | learned table | GELU | tied |
# | Llama 2 and 3.1 | decoder | pre-norm, RMSNorm | RoPE | gated | untied |
# | Mixtral | decoder | pre-norm, RMSNorm | RoPE | 8 gated experts | untied |
# | nanochat | decoder | pre-norm, RMSNorm without a gain, and QK norm | RoPE | squared ReLU | untied |
#
# ## Symptom to cause
#
# | what you see | likely causes | what to try |
# | :-- | :-- | :-- |
# | **All attention weights are equal.** | The keys are equal, or the scores are tiny. You divided by $d_k$, or applied softmax twice. | Print a row of scores, and look at its spread. |
# | One weight is near 1 before any training. | You did not divide by $\sqrt{d_k}$. | Print a row of scores, and look at its spread. |
# | The columns sum to 1, but the rows do not. | Softmax ran along the wrong axis. | Print `weights.sum(-1)`. |
# | **Softmax gives NaN.** | You did not subtract each row's own maximum. A whole row is masked. A mask multiplied 0 by infinity. | Check `mask.any(-1).all()`, and print the range of the scores. |
# | The loss is infinite. | You took the logarithm of a probability that was rounded to 0. | Compute the loss directly from the logits. |
# | The loss becomes NaN after some steps. | The learning rate is too high. A norm has no $\epsilon$. | Divide the learning rate by ten. |
# | **You get a shape error.** | You used `.T` on a batch, or left out `keepdims`. You forgot that `nn.Linear` stores the transpose. | Print every shape. |
# | The shape is right, but the numbers are wrong. | You split the heads with a reshape alone. Two axes of equal size were mixed up. | Give every axis a different size. |
# | The loss is too good to be true. | The targets are not shifted. A mask or a reshape leaks later tokens. | Check the targets, and run the test for leaks above. |
# | The loss stays near its starting value. | You never call `optimiser.step()`. The learning rate is tiny. | Try to memorise one short text. |
# | The loss falls, but stops near the bigram's. | The blocks are in a plain Python list, so they are not trained. | Count `model.parameters()`. |
# | The loss jumps up and down. | You never call `zero_grad()`. The learning rate is too high. | Compare your loop with the one above. |
# | The same input gives different outputs. | Dropout is still on. | Call `model.eval()`. |
# | Loaded weights generate nonsense. | The RoPE convention is different. KV heads are repeated in the wrong order. A matrix is transposed. | Compare the logits with those of a version that you trust. |
# | The KV cache changes the output. | The mask starts in the wrong corner. The new tokens' positions start at 0. | Compare the logits with and without the cache. |
# | **Training is slow.** | The batch is small. There is a Python loop over the heads. Attention is not fused. You use float64. | Measure tokens per second, and change one thing at a time. |
# | You run out of memory. | The activations are too large. You evaluate without `torch.no_grad()`. | Halve the batch. |
#
# These appear when you build, tune and run a chat model, in lessons 15 to 23.
#
# | what you see | likely causes | what to try |
# | :-- | :-- | :-- |
# | The loss falls, but you do not know whether your backward pass is right. | A wrong gradient often still points downhill. | Compare it with central differences, using a random gradient for the output. |
# | A gradient check fails on right code. | It ran in float32, the step is too small, or the input lies on a corner of ReLU. | Use float64, and a step near `1e-5`. |
# | `view size is not compatible with input tensor's size and stride` | You called `view` after a `transpose`. | Keep the transpose, and call `contiguous()` first or use `reshape`. |
# | The weights load without an error, but the logits are wrong. | A step with no parameters differs: RoPE, a norm, the mask, the activation or the softcap. | Compare with a reference part by part, on random weights and several tokens. |
# | A model runs on the CPU, but on a GPU one tensor is on the wrong device. | A mask or a table is a plain attribute. | Store it with `register_buffer`. |
# | The loss jumps, and then hardly falls. | One huge gradient has entered Adam's averages. | Record the gradient norm, and clip it. |
# | The result changes with the number of micro-batches. | The losses are not weighted by their shares of the targets that count. | Compare the gradient with that of one big batch. |
# | Weights stop changing, although their gradients are not zero. | They are stored in bfloat16, so small steps are rounded away. | Keep the weights in float32, and use `torch.autocast`. |
# | A gain disappears when you run it again. | It was noise between seeds. | Run several seeds, and compare the gap with two standard errors. |
# | A larger vocabulary gives a higher loss. | Each token now holds more text. | Compare bits per byte, on the same text. |
# | The model always picks the shortest choice. | You compare total losses. | Try the mean loss over the choice's own tokens. |
# | A tuned model answers, and then never stops. | The end token was not learnt. It was left out of the mask, or it is also the padding and was masked by its id. | Print one row of targets, and look for the end token. |
# | The tuning loss is low, but the replies are empty or poor. | The prompt uses another template than tuning did. The loss mask was not shifted with the targets. | Print the exact tokens of a prompt beside those of a tuning example. |
# | After tuning, the model is worse at ordinary text. | Catastrophic forgetting. | Mix pretraining text into the batches, or lower the learning rate. |
# | The reward does not rise. | The rewards in each group are equal, often because the model is never right. | Print some groups, and measure pass@k. Tune on examples first. |
# | The reward rises, but the replies get worse. | The model is gaming the reward. | Read some replies, and measure something other than the reward on unseen prompts. |
# | The DPO loss does not start at 0.693. | The reference is left out, or is not a copy of the starting policy. | Print both gains before the first step. They should be 0. |
# | A published chat model gives an empty reply. | It read the bare question, without its chat template. | Print the prompt with `repr`, and check that it ends with the start of the assistant's turn. |
# | Your model writes the right reply, but its logits differ from the reference. | A setting such as RoPE's base has its usual value, and not the one in the config. | Read every setting from the config. |
# | With LoRA, the loss never moves. | Both $A$ and $B$ start as zeros. | Start $A$ with random values. |
# | Tiled attention is right with one tile, and wrong with several. | The old sums are not rescaled when the maximum rises. You averaged the tiles' outputs. | Put the largest score in the last tile, and compare with plain attention. |
# | Many quantised weights are zero. | An outlier sets one scale for the whole matrix. | Use a scale for each column, or for each small group. |
# | Speculative decoding changes how often tokens appear. | After a rejection you draw from the target, not from the residual. | Count the tokens on a vocabulary of four, and compare with the target. |
# | A few experts get nearly all the tokens. | Routing collapse. | Plot each expert's load. Add the balancing loss, or offsets. |
# | The router's gradient is zero. | With $k = 1$, a gate that is rescaled to sum to 1 is always 1. | Use $k = 2$, or take the gate from the softmax over all the experts. |
#
# ## Common mistakes
#
# Each claim on the left sounds reasonable, and is wrong.


# %% jupyter={"source_hidden": true}
def classic_total(d_model, n_layers):
    """The number of parameters in lesson 09's classic GPT."""
    return calculate_params(50_304, d_model, n_layers, n_positions=256, norm="layer")["total"]


def millions(name):
    return f"{count_model(name).total / 1e6:,.0f}M"


gpt2, mixtral = count_model("gpt2"), count_model("mixtral-8x7b")
deeper = classic_total(768, 32) / classic_total(768, 16)
wider = classic_total(1536, 16) / classic_total(768, 16)
old_layer = counting.encoder_layer_ledger(d_model=512, d_ff=2048)
new_layer = counting.encoder_layer_ledger(d_model=512, d_ff=4096)
ffn_shortfall = 2 * old_layer.parts["mlp"] - new_layer.parts["mlp"]

mistakes = [
    (
        "A stable softmax subtracts x.max().",
        "It subtracts each row's own maximum.",
        "01",
    ),
    (
        "Queries that equal the keys give equal weights.",
        "Unless the entries are tiny, each query usually prefers its own key. "
        "Equal keys give equal weights.",
        "01",
    ),
    (
        "LayerNorm divides by std + eps.",
        "It divides by sqrt(variance + eps).",
        "05",
    ),
    (
        "RMSNorm has no parameters.",
        f"It usually has a gain: nn.RMSNorm(8) has {nn.RMSNorm(8).weight.numel()} parameters.",
        "05",
    ),
    (
        "The formula 2VD + 12LD² counts any transformer.",
        f"It is off by {gpt2.rule_of_thumb_error:+.0%} for GPT-2, "
        f"and by {mixtral.rule_of_thumb_error:+.0%} for Mixtral.",
        "09",
    ),
    (
        "Twice the depth doubles a model.",
        "Only the blocks double. Lesson 09's classic GPT, with 16 layers of width 768, "
        f"grows by a factor of {deeper:.2f}.",
        "09",
    ),
    (
        "Twice the width makes a model four times as large.",
        f"Only the blocks' matrices do that. The same model grows by a factor of {wider:.2f}.",
        "09",
    ),
    (
        "The two smallest GPT-2s have 117M and 345M parameters.",
        f"The paper says so, but they have {millions('gpt2')} and {millions('gpt2-medium')}.",
        "09",
    ),
    (
        "GPT-2 has 50,304 tokens.",
        f"It has {gpt2.sizes.vocab_size:,}. nanoGPT rounds that up to a multiple of 64.",
        "09",
    ),
    (
        "Twice the d_ff doubles a layer.",
        f"The layer of Problem 1.1 grows by {new_layer.total / old_layer.total - 1:.2%}.",
        "11",
    ),
    (
        "Twice the d_ff exactly doubles the FFN.",
        f"Its last bias stays the same, so in Problem 1.1 it is {ffn_shortfall} short of double.",
        "11",
    ),
    (
        "Activations grow with the square of the context.",
        "Only stored attention maps do, and fused attention stores none.",
        "12",
    ),
    (
        "With enough memory, a model can read a text of any length.",
        f"GPT-2 stops at {gpt2.sizes.context:,} tokens, where its position table ends.",
        "12",
    ),
]
table(["the claim", "what is true", "lesson"], mistakes)

# %% [markdown]
# ## Glossary
#
# Other code and papers use other names for the things in this course. Use these tables when you
# read them. *nanochat* means its source code of October 2025. *GPT-2* and *Llama* mean those models
# in Hugging Face's `transformers` library. *torch* means `nn.TransformerEncoderLayer` and its
# container, `nn.TransformerEncoder`. An empty cell means that there is no such setting or module.
#
# ### Names of sizes
#
# [Notation](#Notation), above, says what each size means and what the papers call it.
#
# | our name | nanochat | GPT-2 | Llama | torch |
# | :-- | :-- | :-- | :-- | :-- |
# | `d_model` | `n_embd` | `n_embd` | `hidden_size` | `d_model` |
# | `n_layers` | `n_layer` | `n_layer` | `num_hidden_layers` | `num_layers` |
# | `n_heads` | `n_head` | `n_head` | `num_attention_heads` | `nhead` |
# | `n_kv_heads` | `n_kv_head` | | `num_key_value_heads` | |
# | `d_head` | | | `head_dim` | |
# | `d_ff` | | `n_inner` | `intermediate_size` | `dim_feedforward` |
# | `vocab_size` | `vocab_size` | `vocab_size` | `vocab_size` | |
# | `context` | `sequence_len` | `n_positions` | `max_position_embeddings` | |
#
# Where a model has no setting for it, `n_kv_heads` equals `n_heads`, `d_head` is `d_model` divided
# by `n_heads`, and `d_ff` is four times `d_model`. nanoGPT uses GPT-2's names, but it calls the
# context `block_size` and has no `n_inner`. OpenAI's original GPT-2 code calls the context `n_ctx`
# and the vocabulary size `n_vocab`. In nanochat and nanoGPT, `B, T, C` are the batch size, the
# number of tokens and `d_model`.
#
# ### Names of modules
#
# You meet these names in source code and in files of weights. First, the parts of a whole model:
#
# | our name | what it does | nanochat | GPT-2 | Llama |
# | :-- | :-- | :-- | :-- | :-- |
# | `embedding` | gives each token its vector | `transformer.wte` | `transformer.wte` | `model.embed_tokens` |
# | `positions` | gives each position its vector | | `transformer.wpe` | |
# | `blocks` | holds the blocks, numbered from 0 | `transformer.h` | `transformer.h` | `model.layers` |
# | `final_norm` | normalises after the last block | | `transformer.ln_f` | `model.norm` |
# | `head` | turns a vector into logits | `lm_head` | `lm_head` | `lm_head` |
#
# Then the parts of one block, in the order in which they are used:
#
# | our name | nanochat | GPT-2 | Llama | torch |
# | :-- | :-- | :-- | :-- | :-- |
# | `attention_norm` | | `ln_1` | `input_layernorm` | `norm1` |
# | `attention.query` | `attn.c_q` | `attn.c_attn`, first third | `self_attn.q_proj` | `self_attn.in_proj_weight`, first third |
# | `attention.key` | `attn.c_k` | `attn.c_attn`, second third | `self_attn.k_proj` | `self_attn.in_proj_weight`, second third |
# | `attention.value` | `attn.c_v` | `attn.c_attn`, last third | `self_attn.v_proj` | `self_attn.in_proj_weight`, last third |
# | `attention.output` | `attn.c_proj` | `attn.c_proj` | `self_attn.o_proj` | `self_attn.out_proj` |
# | `mlp_norm` | | `ln_2` | `post_attention_layernorm` | `norm2` |
# | `mlp.gate` | | | `mlp.gate_proj` | |
# | `mlp.up` | `mlp.c_fc` | `mlp.c_fc` | `mlp.up_proj` | `linear1` |
# | `mlp.down` | `mlp.c_proj` | `mlp.c_proj` | `mlp.down_proj` | `linear2` |
#
# Some of these names can mislead you:
#
# - nanochat does have norms. They have no parameters, so it calls a function, `norm`, instead.
# - torch's layer is post-norm by default, so it applies each norm *after* its sublayer.
# - Llama's `post_attention_layernorm` is an RMSNorm. It is the pre-norm of the MLP.
# - The linear layers in GPT-2's blocks have the class `Conv1D`, and store (inputs, outputs).
#   nanoGPT has the same module names, but uses `nn.Linear`, which stores the transpose.
# - The `weight` of a norm is what we call its gain.
#
# ### Terms
#
# The terms are in alphabetical order. Names in `code font` are from torch or `transformers`.
#
# | term | meaning | other names | lesson |
# | :-- | :-- | :-- | :-- |
# | **ablation** | Removing or changing one part, to measure what it contributes. | | [07](07_mini_gpt.ipynb) |
# | **activation (of an MLP)** | The nonlinear function inside the MLP, such as ReLU or GELU. | activation function, nonlinearity, `hidden_act` | [05](05_transformer_block.ipynb) |
# | **activations (in memory)** | The intermediate results of the forward pass, which training keeps for the backward pass. | | [12](12_memory_and_compute.ipynb) |
# | **active parameters** | The parameters that one token uses, in a model with experts. | | [13](13_real_models.ipynb) |
# | **AdamW** | Adam, with a weight decay that is kept out of its running averages. | decoupled weight decay | [17](17_training_loop.ipynb) |
# | **adapter** | Two thin trained matrices beside a frozen one. Their product is the update to it. | `lora_A`, `lora_B` | [21](21_llama_and_lora.ipynb) |
# | **advantage** | A reply's reward minus a baseline, such as the mean reward of its group. | | [20](20_learning_from_rewards.ipynb) |
# | **attention map** | The attention weights of one head, with a row for each query and a column for each key. | attention pattern, `attentions` | [01](01_attention_basics.ipynb) |
# | **attention sink** | A token, usually the first, on which many heads put the weight that they do not need. | | [13](13_real_models.ipynb) |
# | **attention weights** | The softmax of the scores. They say how much of each value a query takes. They are not parameters. | attention probabilities, `attn_weights` | [01](01_attention_basics.ipynb) |
# | **autoregressive** | Generating one token at a time, each from all the tokens before it. | causal language modelling | [08](08_tokens_and_sampling.ipynb) |
# | **backpropagation** | The chain rule, applied from the loss back to the parameters, so that shared work is done only once. | backward pass, reverse mode, `loss.backward()` | [15](15_backpropagation.ipynb) |
# | **balancing loss** | A penalty that is added to the loss when the experts' loads are uneven. | auxiliary loss, `router_aux_loss_coef` | [23](23_experts.ipynb) |
# | **base model** | A model that has only been pretrained on plain text. It continues a text, and does not answer. | pretrained model | [19](19_chat_tuning.ipynb) |
# | **batch** | Several examples that are processed together, along a leading axis. | minibatch | [00](00_welcome.ipynb) |
# | **beam search** | Decoding that keeps the few most likely texts at each step. | `num_beams` | [22](22_fast_inference.ipynb) |
# | **bf16** | A 16-bit number format with about the range of float32, but fewer significant digits. | bfloat16, `torch.bfloat16` | [12](12_memory_and_compute.ipynb) |
# | **bits per byte** | The loss in bits, divided by the bytes of text. It can compare models with different tokenizers. | bpb | [18](18_scaling_laws.ipynb) |
# | **block** | Attention and an MLP, each with a norm and a residual connection. | layer, `LlamaDecoderLayer`, `nn.TransformerEncoderLayer` | [05](05_transformer_block.ipynb) |
# | **buffer** | A tensor that belongs to a module and moves with it, but is not trained. | `register_buffer` | [16](16_build_nanochat.ipynb) |
# | **byte-pair encoding** | A way to build a vocabulary by repeatedly merging the most frequent pair of tokens. | BPE | [08](08_tokens_and_sampling.ipynb) |
# | **catastrophic forgetting** | Losing an old skill while being trained on a new one. | | [19](19_chat_tuning.ipynb) |
# | **causal mask** | A mask that stops each token from reading later tokens. | look-ahead mask, `is_causal` | [02](02_self_attention.ipynb) |
# | **chain rule** | Slopes multiply along a path, and add over paths. | | [15](15_backpropagation.ipynb) |
# | **channel** | One entry of a token's vector. | feature, dimension | [04](04_positional_encoding.ipynb) |
# | **chat template** | The rule that lays a conversation out as one sequence of tokens. | `apply_chat_template` | [19](19_chat_tuning.ipynb) |
# | **chat tuning** | Training a base model further, on conversations. | supervised fine-tuning (SFT), instruction tuning | [19](19_chat_tuning.ipynb) |
# | **compute-optimal** | The size that gives the lowest loss for a fixed number of training FLOPs. | Chinchilla-optimal | [18](18_scaling_laws.ipynb) |
# | **contiguous** | Stored in memory in the order in which the entries are read. | row-major, C order | [16](16_build_nanochat.ipynb) |
# | **convolution** | A layer that applies the same small set of weights, its kernel, at each place in an image or a sequence. | `nn.Conv1d`, `nn.Conv2d` | [09](09_parameter_counting.ipynb) |
# | **cooldown** | The last part of a run, in which the learning rate falls. | warmdown, annealing, decay | [17](17_training_loop.ipynb) |
# | **cross-attention** | Attention whose queries come from one text, and whose keys and values come from another. | encoder-decoder attention | [02](02_self_attention.ipynb) |
# | **cross-entropy** | The usual loss: minus the logarithm of the probability given to the right token. | negative log-likelihood, `F.cross_entropy` | [07](07_mini_gpt.ipynb) |
# | **DDP** | Training with a copy of the model on each GPU, and averaging the copies' gradients. | distributed data parallel | [17](17_training_loop.ipynb) |
# | **decoder** | A stack of blocks with a causal mask, which can generate text. | causal language model, `AutoModelForCausalLM` | [05](05_transformer_block.ipynb) |
# | **DPO** | Training on pairs of a chosen and a rejected reply, with no reward model and no sampling. | direct preference optimisation | [20](20_learning_from_rewards.ipynb) |
# | **draft model** | A cheap model whose guesses are checked by the target model. | assistant model | [22](22_fast_inference.ipynb) |
# | **dropout** | Setting random entries to zero during training, to reduce overfitting. | `nn.Dropout` | [05](05_transformer_block.ipynb) |
# | **embedding** | A table with a learned vector for each token. | token embedding, `nn.Embedding` | [02](02_self_attention.ipynb) |
# | **encoder** | A stack of blocks in which each token can read both earlier and later tokens. | bidirectional model | [05](05_transformer_block.ipynb) |
# | **expert** | One of several MLPs in a block. A router sends each token to a few of them. | mixture of experts (MoE), `num_local_experts` | [13](13_real_models.ipynb) |
# | **FLOP** | One floating-point multiplication or addition. FLOP/s, with a slash, is a speed. | | [12](12_memory_and_compute.ipynb) |
# | **forward hook** | A function that torch calls with a module's output, each time that the module runs. | `register_forward_hook` | [16](16_build_nanochat.ipynb) |
# | **full fine-tuning** | Going on training all the weights of a pretrained model. | | [21](21_llama_and_lora.ipynb) |
# | **fused attention** | Attention that is computed in small pieces, without storing the whole map. | FlashAttention, `F.scaled_dot_product_attention` | [12](12_memory_and_compute.ipynb) |
# | **gain** | The learned vector that a norm multiplies by. | scale, $\gamma$ | [05](05_transformer_block.ipynb) |
# | **gated MLP** | An MLP that projects up twice, and multiplies the two results entry by entry. | SwiGLU, if its activation is SiLU | [13](13_real_models.ipynb) |
# | **generation prompt** | The start of the assistant's message, which a chat template adds so that the model replies. | `add_generation_prompt` | [21](21_llama_and_lora.ipynb) |
# | **GiB** | $2^{30}$ bytes, which is about 7% more than a GB. | gibibyte | [12](12_memory_and_compute.ipynb) |
# | **gradient** | For each parameter, how fast the loss changes when that parameter changes. | `torch.Tensor.grad` | [06](06_torch_basics.ipynb) |
# | **gradient accumulation** | Averaging the gradients of several small batches before one optimiser step. | `gradient_accumulation_steps` | [12](12_memory_and_compute.ipynb) |
# | **gradient check** | Comparing a backward pass with slopes that were measured by small nudges. | finite differences, `gradcheck` | [15](15_backpropagation.ipynb) |
# | **gradient clipping** | Scaling all the gradients down alike when their joint norm is above a limit. | `clip_grad_norm_`, `max_grad_norm` | [17](17_training_loop.ipynb) |
# | **greedy decoding** | Always choosing the most likely next token. | greedy search, `do_sample=False` | [08](08_tokens_and_sampling.ipynb) |
# | **grouped-query attention** | Attention in which several query heads share each KV head. | GQA; with one KV head, multi-query attention (MQA) | [10](10_nanochat.ipynb) |
# | **GRPO** | A policy gradient method that compares each reply with other replies to the same prompt. | group relative policy optimisation | [20](20_learning_from_rewards.ipynb) |
# | **head (of a model)** | The last linear layer, which turns each token's vector into logits. | output head, unembedding, `lm_head` | [07](07_mini_gpt.ipynb) |
# | **head (of attention)** | One of several attention computations that run side by side, each with its own projections. | | [03](03_multi_head_attention.ipynb) |
# | **in-context learning** | Picking up a pattern from the input, with no change to the weights. | | [13](13_real_models.ipynb) |
# | **induction head** | A head that looks for an earlier copy of the current token, and reads the token after it. | | [13](13_real_models.ipynb) |
# | **inference** | Using a trained model, without changing its parameters. | | [12](12_memory_and_compute.ipynb) |
# | **irreducible loss** | The loss that no model can go below, because the text is not fully predictable. | floor | [18](18_scaling_laws.ipynb) |
# | **Jacobian** | The table of every output's slope with respect to every input. | | [15](15_backpropagation.ipynb) |
# | **key** | The vector that a token offers for queries to be compared with. | $K$, `key_states` | [01](01_attention_basics.ipynb) |
# | **KL divergence** | How far one distribution is from another. As a penalty, it keeps a policy near its reference model. | KL term, relative entropy | [20](20_learning_from_rewards.ipynb) |
# | **KV cache** | The stored keys and values of earlier tokens, which generation uses again. | `past_key_values`, `use_cache` | [12](12_memory_and_compute.ipynb) |
# | **latent attention** | Attention that caches one short vector per token and layer, from which all the heads' keys and values come. | MLA, `kv_lora_rank` | [23](23_experts.ipynb) |
# | **LayerNorm** | A norm that subtracts the mean of a token's vector and divides by its standard deviation. | layer normalisation, `nn.LayerNorm` | [05](05_transformer_block.ipynb) |
# | **learning rate** | The factor that sets the size of each training step. | step size, `lr` | [06](06_torch_basics.ipynb) |
# | **ledger** | This course's word for a table of a model's layers and their parameter counts. | model summary | [09](09_parameter_counting.ipynb) |
# | **logits** | The model's scores for each possible next token, before softmax. | `logits` | [07](07_mini_gpt.ipynb) |
# | **LoRA** | Fine-tuning that freezes a model's weights, and trains adapters of low rank. | low-rank adaptation | [21](21_llama_and_lora.ipynb) |
# | **loss** | One number that measures how wrong the model is. Training makes it smaller. | objective, cost | [06](06_torch_basics.ipynb) |
# | **loss mask** | A flag for each token, which says whether the model should learn to write it. | `ignore_index`; a label of -100 | [19](19_chat_tuning.ipynb) |
# | **memory bandwidth** | The number of bytes that a processor can read from main memory per second. | | [22](22_fast_inference.ipynb) |
# | **memory-bound** | Limited by the time to move bytes, not by arithmetic. The opposite is compute-bound. | bandwidth-bound | [22](22_fast_inference.ipynb) |
# | **merging** | Adding an adapter's update into its frozen matrix, so that it costs nothing at inference. | `merge_and_unload` in peft | [21](21_llama_and_lora.ipynb) |
# | **meta device** | A torch device on which tensors have shapes but no numbers. | | [09](09_parameter_counting.ipynb) |
# | **mixed precision** | Training with matrix products in 16 bits, and weights in 32 bits. | AMP, `torch.autocast` | [12](12_memory_and_compute.ipynb) |
# | **MLP** | Linear layers with an activation function between them, applied to each token separately. | multilayer perceptron, feed-forward network (FFN) | [05](05_transformer_block.ipynb) |
# | **Muon** | An optimiser that brings the singular values of each matrix's step close to 1. | | [17](17_training_loop.ipynb) |
# | **one-hot** | A vector with a single 1 among zeros. | `F.one_hot` | [15](15_backpropagation.ipynb) |
# | **online softmax** | Softmax computed one tile at a time, with a running maximum and a running total. | streaming softmax | [22](22_fast_inference.ipynb) |
# | **optimiser** | The rule that turns gradients into changes of the parameters. | `torch.optim.SGD`, `torch.optim.AdamW` | [06](06_torch_basics.ipynb) |
# | **overfitting** | Fitting the training text in ways that do not carry over to new text. | | [05](05_transformer_block.ipynb) |
# | **packing** | Putting several short texts into one row of a batch, so that less of it is padding. | sequence packing | [19](19_chat_tuning.ipynb) |
# | **padding mask** | A mask that hides the filler tokens which make a batch's texts equally long. | `attention_mask` (1 keeps a token), `key_padding_mask` (True hides it) | [02](02_self_attention.ipynb) |
# | **parameter** | One number that training adjusts. | weight, `nn.Parameter` | [09](09_parameter_counting.ipynb) |
# | **parity test** | Giving two implementations the same weights and inputs, and comparing their outputs. | equivalence test | [16](16_build_nanochat.ipynb) |
# | **pass@k** | The share of questions for which at least one of $k$ sampled replies is right. | | [20](20_learning_from_rewards.ipynb) |
# | **perplexity** | $e$ to the power of the cross-entropy loss. | PPL | [07](07_mini_gpt.ipynb) |
# | **policy** | The model that is trained from rewards, seen as probabilities for what to do. | $\pi$, actor | [20](20_learning_from_rewards.ipynb) |
# | **position table** | A table with a learned vector for each position. | learned absolute position embedding | [09](09_parameter_counting.ipynb) |
# | **pre-norm, post-norm** | Normalising the input of a sublayer, or normalising after the residual addition. | Pre-LN and Post-LN, `norm_first` | [05](05_transformer_block.ipynb) |
# | **prefill** | The first phase of generation, in which the model reads the prompt. The second phase is called decode. | | [12](12_memory_and_compute.ipynb) |
# | **previous-token head** | A head that puts its weight on the token just before the query. | | [13](13_real_models.ipynb) |
# | **projection** | A multiplication by a learned matrix. | linear layer, dense layer, `nn.Linear` | [02](02_self_attention.ipynb) |
# | **QK norm** | Normalising each head's queries and keys before the scores are computed. | `q_norm`, `k_norm` | [10](10_nanochat.ipynb) |
# | **quantisation** | Rounding weights to a small set of levels, to save memory. | `quantization_config` | [12](12_memory_and_compute.ipynb) |
# | **query** | The vector that says what a token is looking for. | $Q$, `query_states` | [01](01_attention_basics.ipynb) |
# | **rank** | The smallest number of rows from which all the rows of a matrix can be mixed. | `r` | [21](21_llama_and_lora.ipynb) |
# | **REINFORCE** | Stepping along the gradient of a sample's log-probability, multiplied by its reward or advantage. | vanilla policy gradient | [20](20_learning_from_rewards.ipynb) |
# | **residual connection** | Adding a sublayer's input to its output. | skip connection | [05](05_transformer_block.ipynb) |
# | **residual distribution** | What speculative decoding samples from after it rejects a drafted token. | adjusted distribution | [22](22_fast_inference.ipynb) |
# | **residual stream** | The tokens' vectors as they pass from block to block. | `hidden_states` | [05](05_transformer_block.ipynb) |
# | **reward hacking** | Earning a high reward in a way that its author did not want. | gaming the reward, specification gaming | [20](20_learning_from_rewards.ipynb) |
# | **RMSNorm** | A norm that divides a token's vector by its root mean square. | `nn.RMSNorm`, `LlamaRMSNorm` | [05](05_transformer_block.ipynb) |
# | **RoPE** | Encoding positions by rotating pairs of channels in the queries and keys. | rotary position embedding, `apply_rotary_pos_emb`; its base is `rope_theta` | [04](04_positional_encoding.ipynb) |
# | **router** | The linear layer that chooses each token's experts. | `gate` | [23](23_experts.ipynb) |
# | **routing collapse** | A few experts get most of the tokens, and the others hardly train. | | [23](23_experts.ipynb) |
# | **scaling law** | A formula that predicts the loss from the scale of a run. | | [18](18_scaling_laws.ipynb) |
# | **score** | The dot product of a query and a key, divided by $\sqrt{d_k}$. | attention logit | [01](01_attention_basics.ipynb) |
# | **self-attention** | Attention whose queries, keys and values all come from the same text. | `self_attn` | [02](02_self_attention.ipynb) |
# | **shared expert** | An expert that every token uses, beside those that it chooses. | `n_shared_experts` | [23](23_experts.ipynb) |
# | **softcap** | A smooth limit on the size of the logits. | `final_logit_softcapping` | [10](10_nanochat.ipynb) |
# | **softmax** | The function that turns a row of scores into positive weights that sum to 1. | `F.softmax` | [01](01_attention_basics.ipynb) |
# | **special token** | A token that marks structure, such as who is speaking, and stands for no text. | control token | [19](19_chat_tuning.ipynb) |
# | **speculative decoding** | Checking several guessed tokens in one pass, without changing the output's distribution. | speculative sampling, assisted generation | [22](22_fast_inference.ipynb) |
# | **standard error** | The standard deviation of an estimate, such as a mean over seeds. | | [18](18_scaling_laws.ipynb) |
# | **state dict** | A model's saved tensors, each under the path of attributes that leads to it. | `state_dict` | [16](16_build_nanochat.ipynb) |
# | **stop token** | A token at which the generation loop ends a reply. | end-of-sequence token, `eos_token_id` | [19](19_chat_tuning.ipynb) |
# | **stride** | How far to move in memory to take one step along an axis. | | [16](16_build_nanochat.ipynb) |
# | **sweep** | A series of runs in which one setting moves through a range. | | [18](18_scaling_laws.ipynb) |
# | **SwiGLU** | The gated MLP with SiLU on its gate, as in Llama. | `LlamaMLP` | [21](21_llama_and_lora.ipynb) |
# | **system message** | A first message that tells a chat model how to behave. | system prompt | [21](21_llama_and_lora.ipynb) |
# | **target** | The token that the model should predict at a position. | label; `labels`, which `transformers` shifts for you | [07](07_mini_gpt.ipynb) |
# | **teacher forcing** | Training on the true earlier tokens, and not on the model's own predictions. | | [07](07_mini_gpt.ipynb) |
# | **temperature** | The number that the logits are divided by before sampling. | `temperature` | [08](08_tokens_and_sampling.ipynb) |
# | **throughput** | The number of tokens written per second, for all users together. | | [22](22_fast_inference.ipynb) |
# | **token** | One piece of text: a word, part of a word, a character or a byte. A model reads its number, or id. | `input_ids` | [08](08_tokens_and_sampling.ipynb) |
# | **top-k** | Sampling from only the $k$ most likely tokens. | `top_k` | [08](08_tokens_and_sampling.ipynb) |
# | **top-p** | Sampling from the smallest set of top tokens whose probabilities add up to at least $p$. | nucleus sampling, `top_p` | [08](08_tokens_and_sampling.ipynb) |
# | **utilisation** | The fraction of a GPU's top speed that a training run reaches. | model FLOPs utilisation (MFU) | [12](12_memory_and_compute.ipynb) |
# | **validation text** | Text that is kept out of training, and used to measure the model. | held-out data, development set | [07](07_mini_gpt.ipynb) |
# | **value** | The vector that a token passes on when a query attends to it. | $V$, `value_states` | [01](01_attention_basics.ipynb) |
# | **value embeddings** | Extra embedding tables, whose rows are added to a block's attention values. | | [16](16_build_nanochat.ipynb) |
# | **vocabulary** | All the tokens that a model knows. | | [07](07_mini_gpt.ipynb) |
# | **warm-up** | The first part of a run, in which the learning rate rises. | `warmup_steps` | [17](17_training_loop.ipynb) |
# | **weight tying** | Using the embedding's matrix as the output head too. | shared embeddings, `tie_word_embeddings` | [09](09_parameter_counting.ipynb) |
#
# ## Topic to lesson
#
# | topic | lesson |
# | :-- | :-- |
# | axes, broadcasting, `keepdims`, batched `@` | [00](00_welcome.ipynb) |
# | query, key and value; softmax; why we divide by $\sqrt{d_k}$ | [01](01_attention_basics.ipynb) |
# | self-attention and cross-attention; causal and padding masks; RNNs | [02](02_self_attention.ipynb) |
# | heads; splitting and merging them; the output projection | [03](03_multi_head_attention.ipynb) |
# | sinusoids; learned positions; RoPE | [04](04_positional_encoding.ipynb) |
# | residual connections; the MLP; norms; dropout; encoders and decoders | [05](05_transformer_block.ipynb) |
# | tensors; autograd; optimisers; modules | [06](06_torch_basics.ipynb) |
# | cross-entropy; baselines; training a small GPT | [07](07_mini_gpt.ipynb) |
# | byte-pair encoding; temperature; top-k; top-p | [08](08_tokens_and_sampling.ipynb) |
# | counting parameters; weight tying; GPT-2 and GPT-3; convolutions | [09](09_parameter_counting.ipynb) |
# | nanochat; QK norm; softcap; shared KV heads | [10](10_nanochat.ipynb) |
# | Problem 1.1: counting an encoder layer | [11](11_problem_1_1.ipynb) |
# | memory; activations; the KV cache; FLOPs; the cost of training | [12](12_memory_and_compute.ipynb) |
# | real weights; induction heads; gated MLPs; experts | [13](13_real_models.ipynb) |
# | the chain rule; the gradients of softmax, norms and attention; gradient checks | [15](15_backpropagation.ipynb) |
# | nanochat in torch; reading its source; `view`, `contiguous` and buffers | [16](16_build_nanochat.ipynb) |
# | training a tokenizer; AdamW; warm-up; clipping; accumulation; Muon; DDP | [17](17_training_loop.ipynb) |
# | bits per byte; noise between seeds; power laws; compute-optimal size; multiple choice | [18](18_scaling_laws.ipynb) |
# | chat templates; the loss mask; padding and packing; stopping; forgetting | [19](19_chat_tuning.ipynb) |
# | REINFORCE; GRPO; the KL term; DPO; reward hacking | [20](20_learning_from_rewards.ipynb) |
# | Llama; SwiGLU; a published chat model; LoRA | [21](21_llama_and_lora.ipynb) |
# | prefill and decode; flash attention; int8; beam search; speculative decoding | [22](22_fast_inference.ipynb) |
# | routing; the balancing loss; active parameters; latent attention | [23](23_experts.ipynb) |
#
# ## Practice
#
# `practice` asks questions like those of an exam, with new numbers each time, and names the mistake
# in a wrong answer. Give it a topic from this table, a lesson's number, one question's name, or
# `"all"`. The last column is your own record.

# %% tags=["nbval-ignore-output"]
from course_kit import practice

practice()

# %% [markdown]
# ## Papers
#
# | paper | read it for |
# | :-- | :-- |
# | Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762) | the transformer; its section 3 matches lessons 01 to 05 |
# | Devlin and others (2018), [BERT](https://arxiv.org/abs/1810.04805) | an encoder that is trained to fill in hidden words |
# | Radford and others (2019), [Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf) | GPT-2: pre-norm, and byte-pair encoding of bytes |
# | Brown and others (2020), [Language Models are Few-Shot Learners](https://arxiv.org/abs/2005.14165) | GPT-3: nearly the same design, over a hundred times as large |
# | Su and others (2021), [RoFormer](https://arxiv.org/abs/2104.09864) | RoPE |
# | Ainslie and others (2023), [GQA](https://arxiv.org/abs/2305.13245) | shared KV heads |
#
# ## A final checklist
#
# Can you do each of these without looking at the lessons? If not, the number in brackets tells you
# which lesson to go back to.
#
# 1. Work out attention for one query on paper, and say why the scores are divided by $\sqrt{d_k}$. (01)
# 2. Say why a mask is applied before softmax, and test a mask for leaks. (02)
# 3. Give every shape on the way from `(batch, n, d_model)` through the heads and back. (03)
# 4. Explain why, with RoPE, a score depends on the distance between two tokens and not on their positions. (04)
# 5. Write a pre-norm block in two lines, and say what each part is for. (05)
# 6. Write a training loop, and say roughly what the loss should be at the start. (06, 07)
# 7. Say which tokens top-p keeps. (08)
# 8. Derive $2VD + 12LD^2$, use it to count d20, and say what the formula assumes. (09, 10)
# 9. Say why twice the heads and twice the `d_ff` make a layer about two thirds larger. (11)
# 10. Estimate whether you can train a model on your GPU, and how long it would take. (12)
# 11. Design an experiment that shows what an attention head does. (13)
#
# If you can, you are ready to build a chat model of your own, from [lesson 15](15_backpropagation.ipynb)
# on. After those lessons, try these too:
#
# 12. Derive the backward pass of softmax, and check it with finite differences. (15)
# 13. Write nanochat and its training loop from an empty cell, and say what each line is for. (16, 17)
# 14. Say whether a gain is more than noise, and predict the loss of a larger run. (18)
# 15. Say which tokens of a conversation are learnt, and what rewards can and cannot add. (19, 20)
# 16. Count a LoRA adapter's parameters, and merge it. (21)
# 17. Explain why decoding waits for memory, and why speculative decoding is exact. (22)
# 18. Count the total and the active parameters of a model with experts. (23)
#
# Then start [a project](24_project.ipynb) of your own.
