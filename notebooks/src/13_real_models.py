# %% [markdown]
# # 13. Real models
#
# Our attention maps have been hand-made, or have come from a few seconds' training. You may wonder
# whether a real language model has something more inside, which the course has left out. So let us
# download one, pour its numbers into the NumPy functions of lessons 01 to 05, and see whether it
# speaks. **Is that really all, and what do the heads of a real model do?**
#
# In about 55 minutes you will be able to:
#
# - run GPT-2 from its published weights, with nothing but NumPy;
# - find a head that does a given job, by measuring and not by looking;
# - test what a head is for, by switching it off;
# - count Llama, Mixtral, BERT and T5 from their configurations.
#
# **This lesson needs a network, once.** The next cell fetches `distilbert/distilgpt2`, 353 MB, from
# huggingface.co. It is GPT-2 with 6 blocks in place of 12, trained by Hugging Face to imitate the
# original. Without a network, copy that model's `config.json`, `tokenizer.json` and
# `model.safetensors` into a folder, and give the folder's path to `load_gpt2`. The last section
# runs without it.

# %%
import numpy as np

from course_kit.configs import count_model
from course_kit.drawing import bar_chart, line_plot, row, table, token_strip
from course_kit.pictures.parameter_counting import breakdown
from course_kit.pictures.real_models import guesses_chart, head_picture, heads_explorer, scores_map
from course_kit.weights import load_gpt2
from course_lib import gpt2_numpy
from course_lib.attention import causal_mask, multi_head_attention
from course_lib.layers import cross_entropy, feed_forward, gelu_tanh, layer_norm

# %% tags=["needs-hub", "nbval-ignore-output"]
gpt2 = load_gpt2("distilbert/distilgpt2")
weights, tokenizer = gpt2.weights, gpt2.tokenizer

# %% [markdown]
# ## What is in the file
#
# A model's file holds no code, only named arrays. Here are all of them, but for blocks 1 to 5,
# which look like block 0.
#
# **Predict.** Which part of a GPT will you not find?

# %%
shown = [name for name in weights if not name.startswith("blocks.") or name.startswith("blocks.0.")]
matrices = [name.removesuffix(".weight") for name in shown if name.endswith(".weight")]

print(
    f"{gpt2.n_parameters:,} parameters; lesson 09's count gives {count_model('distilgpt2').total:,}"
)
table(
    ["name", ".weight", ".bias"],
    [
        (name, weights[f"{name}.weight"].shape, getattr(weights.get(f"{name}.bias"), "shape", ""))
        for name in matrices
    ],
)

# %% [markdown]
# The head: it is tied, so the embedding's table serves twice. Nor does anything here say that there
# are 12 attention heads. That, and the choice of activation, come from a small file beside the
# weights, the **config**. (We have renamed the arrays, and cut GPT-2's one wide matrix into query,
# key and value. A norm's `.weight` is its gain.)
#
# ## GPT-2 in NumPy
#
# First the text becomes ids, by the byte-pair encoding of lesson 08.

# %%
ids = tokenizer.encode("The cup fell off the table and hit the")
token_strip(tokenizer.pieces(ids), notes=ids, title="GPT-2's tokens carry their leading space")

# %% [markdown]
# Then the model, for this one sentence. You have written every step of it. The library's versions
# merely take attention's biases and a choice of activation too, and `gelu_tanh` is a one-line
# formula for lesson 05's GELU.
#
# **Predict.** What is the next word?


# %%
def last_logits(ids, n_heads=12, turn=lambda matrix: matrix):
    x = weights["embedding.weight"][ids] + weights["positions.weight"][: len(ids)]
    for layer in range(6):
        prefix = f"blocks.{layer}."
        w = {name.removeprefix(prefix): a for name, a in weights.items() if name.startswith(prefix)}
        parts = ["query", "key", "value", "output"]
        projections = [turn(w[f"attention.{part}.weight"]) for part in parts]
        biases = {f"b_{part[0]}": w[f"attention.{part}.bias"] for part in parts}
        mlp = [w[f"mlp.{part}"] for part in ["up.weight", "up.bias", "down.weight", "down.bias"]]

        normed = layer_norm(x, w["attention_norm.weight"], w["attention_norm.bias"])
        x = x + multi_head_attention(normed, *projections, n_heads, causal_mask(len(ids)), **biases)
        normed = layer_norm(x, w["mlp_norm.weight"], w["mlp_norm.bias"])
        x = x + feed_forward(normed, *mlp, activation=gelu_tanh)
    return (
        layer_norm(x[-1], weights["final_norm.weight"], weights["final_norm.bias"])
        @ weights["embedding.weight"].T
    )


logits = last_logits(ids)
guesses_chart(gpt2, logits, "The cup fell off the table and hit the ...", width=520)

# %% [markdown]
# That is all there is. Whatever the model knows about cups and floors is in the numbers.
#
# We should still check. The course has the same forward pass as `gpt2_numpy.forward`, and as the
# torch model of lesson 07. Its tests hold both against Hugging Face's `transformers` library.

# %%
import torch

from course_kit.weights import gpt_from_weights

with torch.no_grad():
    from_torch = gpt_from_weights(weights, n_heads=12)(torch.tensor([ids]))[0, -1].numpy()

print("as gpt2_numpy:", np.allclose(logits, gpt2_numpy.forward(ids, weights, 12)[-1], atol=1e-2))
print("as torch:     ", np.allclose(logits, from_torch, atol=1e-2))

# %% [markdown]
# ### The trap: it runs, so it is right
#
# Attention's matrices are square, and any number of heads that divides 768 gives the right shapes.
# So neither a stray transpose nor a wrong head count raises an error.
#
# **Predict.** Will you be able to tell from the guesses?

# %%
row(
    guesses_chart(gpt2, last_logits(ids, turn=np.transpose), "Attention's matrices transposed"),
    guesses_chart(gpt2, last_logits(ids, n_heads=6), "6 heads in place of 12"),
)

# %% [markdown]
# The first bug shows. But with the wrong number of heads the model still says "ground" and "floor",
# only less surely, and you would never suspect it. Plausible output is no test. Compare logits with
# a version that you trust.
#
# ## Finding a head
#
# There are 72 heads, and staring at their maps invites seeing what one hopes to see. It is better
# to say what a head with a given job *would* do, and measure that for all of them.
#
# We use text that has no meaning to distract us: 20 random tokens, and then the same 20 again.
# Start with a simple job. A **previous-token head** puts its weight one place back, on the diagonal
# just below the main one.

# %%
rng = np.random.default_rng(0)
once = rng.integers(1000, 20_000, size=(3, 20))
start = np.full((3, 1), 50_256)  # the token that GPT-2 saw between documents
twice = np.concatenate([start, once, once], axis=1)

maps = gpt2_numpy.attention_maps(twice, weights, 12)  # layer, text, head, query, key
previous = np.diagonal(maps, offset=-1, axis1=-2, axis2=-1).mean(axis=(1, 3))

scores_map(previous, "Mean weight on the previous token: one head does almost nothing else")

# %% [markdown]
# ## Induction heads
#
# Head 11 of layer 2 gives the previous token 0.95 of its weight, whatever the token is. Why would a
# model want that? Look at how well it predicts our nonsense.
#
# **Predict.** The first 20 tokens cannot be guessed. The model has never met this text, and it
# learns nothing as it reads. What happens to its loss on the second 20?

# %%
all_logits = gpt2_numpy.forward(twice[:, :-1], weights, 12)
losses = [cross_entropy(all_logits[:, i], twice[:, i + 1]) for i in range(40)]

line_plot(
    np.arange(1, 41),
    {"loss": losses},
    title="Once it sees that the text repeats, the model copies it",
    x_label="position of the token to be guessed",
    y_label="loss",
    x_guides={"the repeat begins": 21},
    markers=True,
    height=230,
)

# %% [markdown]
# It collapses. The model has a rule: *find the last time that this token came, and say what came
# next*. A head that carries it out is called an **induction head**. From the second A in "A B ...
# A" it must read B, the token just *after* the first A. In our text that is always 19 places back.

# %%
induction = np.diagonal(maps, offset=-19, axis1=-2, axis2=-1)[..., 2:].mean(
    axis=(1, 3)
)  # queries in the repeat


def ranked(scores):
    """Every (layer, head), best first."""
    return [divmod(int(i), 12) for i in np.argsort(-scores, axis=None)]


print("previous token:", ranked(previous)[0], " induction:", ranked(induction)[:6])
scores_map(induction, "Mean weight on the token after the earlier copy")

# %% [markdown]
# **Predict.** All the strong ones are in layers 3 to 5. Could there be one in layer 0?
#
# <details><summary>Show the answer</summary>
#
# Hardly. The query says "I am A", so B's key must say "the token before me was A". In layer 0 a key
# knows only its own token and position. Some earlier head must first copy each token's predecessor
# into it, which is just what a previous-token head does. It takes two layers working together.
#
# </details>
#
# We found these heads on nonsense. Here they are on a sentence, with a name that the model can
# never have seen.

# %%
story = tokenizer.encode("Mrs Quillfeather lived by the sea. Each day Mrs Quill")
story_maps = gpt2_numpy.attention_maps(story, weights, 12)
looks_back, copies = ranked(previous)[0], ranked(induction)[0]

row(
    head_picture(gpt2, story, story_maps[looks_back], "The previous-token head"),
    head_picture(gpt2, story, story_maps[copies], 'The induction head: "ill" reads "fe"'),
)

# %% [markdown]
# In the last row on the right, the second "ill" reads what followed the first. Notice also the dark
# first column. Weights must sum to 1 even when a head has nothing to do, and many heads then rest
# on the first token, which is called an **attention sink**. A large weight does not always mean
# that something is being read.
#
# ## Switching heads off
#
# A map shows where a head looks, and not whether the model depends on it. For that we must
# interfere: set the head's output to zero, and see what breaks. This is called an **ablation**. It
# needs a control, since removing *any* heads might do harm.
#
# **Predict.** How much copying is lost without the best induction head? Without the best six?


# %%
def copying_loss(heads_off):
    x, _ = gpt2_numpy.run_blocks(twice[:, :-1], weights, 12, heads_off)
    return cross_entropy(gpt2_numpy.unembed(x[:, 21:], weights), twice[:, 22:])


others = [(layer, head) for layer, head in ranked(induction)[20:] if layer >= 3]
removed = {
    "none": [],
    "the best induction head": ranked(induction)[:1],
    "the best 3": ranked(induction)[:3],
    "the best 6": ranked(induction)[:6],
    "6 others from layers 3 to 5": [others[i] for i in rng.permutation(len(others))[:6]],
    "the best previous-token head": ranked(previous)[:1],
    "the best 6 of those": ranked(previous)[:6],
}

bar_chart(
    list(removed),
    [copying_loss(heads) for heads in removed.values()],
    title="Six heads of 72 do most of the copying",
    x_label="loss on the repeat, with these heads switched off",
)

# %% [markdown]
# Without the best six the copying is largely gone, while six others hardly matter. The
# previous-token heads matter too, as the theory says that they should. But losing the single best
# head of either kind changes next to nothing, because others do the same job. Had we tried only
# that, we would have concluded that it was useless.
#
# Most heads have no such tidy description. Have a look at some.

# %%
heads_explorer(gpt2, *copies)

# %% [markdown]
# ## Counting from a config
#
# For larger models we can do without the weights: the config alone gives the count. Here are the
# lines that matter from that of Llama 3.1 8B. You know its RMSNorm, its RoPE and its shared KV
# heads. One thing is new, the **gated MLP**, which goes up *twice* and multiplies the two results
# entry by entry: `down(silu(gate(x)) * up(x))`. SiLU is a close cousin of GELU.
#
# **Predict.** How many matrices has a block?

# %%
llama = {
    "model_type": "llama",
    "vocab_size": 128_256,
    "hidden_size": 4096,  # d_model
    "intermediate_size": 14_336,  # d_ff
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": False,
}

d_kv = 8 * (4096 // 32)
attention = 2 * 4096 * 4096 + 2 * 4096 * d_kv
mlp = 3 * 4096 * 14_336
by_hand = 2 * 128_256 * 4096 + 32 * (attention + mlp + 2 * 4096) + 4096  # each norm has a gain

assert by_hand == count_model(llama).total
count_model(llama)

# %% [markdown]
# Seven. **Mixtral** has the same block, but with eight such MLPs, called **experts**. A small
# linear layer, the **router**, scores them for each token, and only the best two are run.
#
# **Predict.** It is called "8x7B". Has it 56 billion parameters?

# %%
router = 4096 * 8
shared = 2 * 32_000 * 4096 + 32 * (attention + router + 2 * 4096) + 4096
mixtral = count_model("mixtral-8x7b")

assert (mixtral.total, mixtral.active) == (shared + 32 * 8 * mlp, shared + 32 * 2 * mlp)
print(f"stored: {mixtral.total:,}\nused for one token: {mixtral.active:,}")

# %% [markdown]
# No, 46.7 billion, since only the MLP is multiplied. It needs the memory of a 47B model, and the
# arithmetic of a 13B one.
#
# The other two families of lesson 05 are no harder. **BERT** is an encoder: twelve of Problem 1.1's
# layers at width 768. Under them are tables for tokens, positions and which of two sentences a
# token is in, and a norm; on top is one linear layer, the *pooler*. **T5** has both an encoder and
# a decoder, whose blocks have a second attention to read the encoder. It has no biases, one table
# for everything, and in each stack a tiny table of 32 distances by 8 heads in place of positions.

# %%
from course_lib.counting import encoder_layer_params

bert = (
    (30_522 + 512 + 2) * 768
    + 2 * 768
    + 12 * encoder_layer_params(768, 12, 3072)
    + (768 * 768 + 768)
)
encoder = 6 * (12 * 512**2 + 2 * 512) + 512 + 32 * 8
decoder = 6 * (16 * 512**2 + 3 * 512) + 512 + 32 * 8
t5 = 32_128 * 512 + encoder + decoder

assert (bert, t5) == (count_model("bert-base").total, count_model("t5-small").total)
names = ["t5-small", "distilgpt2", "bert-base", "llama-3.1-8b", "mixtral-8x7b"]
breakdown(
    {name: count_model(name) for name in names},
    "The same parts, in very different shares",
    shares=True,
)

# %% [markdown]
# For any other, run `course count` with a model's name on the hub or the path of its `config.json`.
#
# ## Recap
#
# A real GPT is the functions that you wrote, and a file of arrays. A wrong version of it may still
# write plausible words, so compare logits. To find a head, define its job as a number and measure
# every head; to learn whether it matters, switch it off, together with its understudies and beside
# a control. Previous-token heads and induction heads together let a model copy what it has never
# seen. Newer models change the MLP more than the attention, and their configs are enough to count
# them.
#
# ## The worksheet
#
# [Worksheet 13](../exercises/13_real_models.ipynb) ends with your own NumPy GPT-2 writing text.
# After that, [lesson 14](14_quick_reference.ipynb) has the whole course on one page.
#
# ## Further reading
#
# - Olsson and others (2022), [In-context Learning and Induction
#   Heads](https://arxiv.org/abs/2209.11895). It finds induction heads with repeated random text, as
#   we did.
# - Xiao and others (2023), [Efficient Streaming Language Models with Attention
#   Sinks](https://arxiv.org/abs/2309.17453).
# - Shazeer (2020), [GLU Variants Improve Transformer](https://arxiv.org/abs/2002.05202), for the
#   gated MLP; and Jiang and others (2024), [Mixtral of Experts](https://arxiv.org/abs/2401.04088).
# - Devlin and others (2018), [BERT](https://arxiv.org/abs/1810.04805), and Raffel and others
#   (2019), [T5](https://arxiv.org/abs/1910.10683).
