"""Counting parameters."""

from course_kit.questions.latex import number
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family

FRACTION = "That is a fraction, and the question asks for a percentage."


@family(
    "Problem 1.1 with other sizes",
    topic="counting",
    minutes=10,
    lesson="11_problem_1_1",
    section="The layer",
    hint="List the linear layers with their input and output widths. Each has a matrix, and a "
    "bias with one entry for each output. Ask yourself what the number of heads changes.",
)
def encoder_layer(rng: Rng) -> Question:
    h, d_head = rng.whole(4, 16, 2), rng.whole(32, 128, 8)
    d, f, new_f = h * d_head, rng.whole(1024, 4096, 64), rng.whole(4352, 8192, 128)
    rng.require(256 <= d <= 1024 and f % d and f > 1.5 * d)
    attention, ffn = 4 * (d * d + d), 2 * d * f + f + d
    question = Question(
        rf"A transformer encoder layer has width $d_\text{{model}} = {d}$. It consists of "
        f"self-attention with ${h}$ heads and an output projection, a feed-forward network of two "
        rf"linear layers with hidden width $d_\text{{ff}} = {f}$, and two LayerNorms. Every linear "
        "layer has a bias, and each LayerNorm has a gain and a bias."
    )
    part = question.ask(
        "attention",
        "How many parameters does the attention have?",
        attention,
        working=rf"Q, K, V and the output projection: $4 \times ({d}^2 + {d})$.",
    )
    here = "(a) Attention"
    part.mistake("no_biases", "That counts the matrices without their biases.", 4 * d * d, here)
    part.mistake(
        "no_output_projection",
        "That counts three linear layers. There is another, after the heads are joined.",
        3 * (d * d + d),
        here,
    )
    part.mistake(
        "three_bare_matrices",
        "The output projection and all the biases are missing.",
        3 * d * d,
        here,
    )
    part.mistake(
        "times_heads",
        "You counted all of attention once for each head. The heads divide up the same matrices.",
        h * attention,
        here,
    )
    part.mistake(
        "full_width_heads",
        "You gave each head projections as wide as the model. A head has a part of that width.",
        (3 * h + 1) * (d * d + d),
        here,
    )
    part.mistake(
        "one_head",
        "That counts the Q, K and V projections of only one head.",
        3 * (d * d_head + d_head) + d * d + d,
        here,
    )
    part = question.ask(
        "ffn",
        "How many does the feed-forward network have?",
        ffn,
        working=rf"Up, ${d} \times {f} + {f}$, and down, ${f} \times {d} + {d}$.",
    )
    here = "(b) The feed-forward network"
    part.mistake("no_biases", "That counts the matrices without their biases.", 2 * d * f, here)
    part.mistake(
        "one_layer", "That is only the layer that widens. Another one follows it.", d * f + f, here
    )
    for name, width in (("wide_biases", f), ("narrow_biases", d)):
        part.mistake(
            name,
            "You gave both biases the same length. A bias has one entry for each output of its "
            "own layer.",
            2 * (d * f + width),
            here,
        )
    part.mistake(
        "four_times_width",
        "You took the hidden width to be four times the model's. Here it is not.",
        8 * d * d + 5 * d,
        here,
    )
    part = question.ask(
        "total",
        "How many does the whole layer have?",
        lambda attention, ffn: attention + ffn + 4 * d,
        working=rf"Add (a), (b) and the two LayerNorms, which have $2 \times 2 \times {d}$.",
    )
    here = "(c) The norms, and (d) the total"
    part.mistake(
        "no_norms", "The LayerNorms are missing.", lambda attention, ffn: attention + ffn, here
    )
    part.mistake(
        "half_the_norms",
        "You counted half of the norms' parameters. There are two norms, with two vectors each.",
        lambda attention, ffn: attention + ffn + 2 * d,
        here,
    )
    added = (new_f - f) * (2 * d + 1)
    part = question.ask(
        "increase",
        rf"The number of heads is doubled, and $d_\text{{ff}}$ is raised to ${new_f}$, while "
        r"$d_\text{model}$ stays the same. By what percentage does the layer's total grow?",
        lambda total: 100 * added / total,
        decimals=1,
        unit="%",
        working=rf"The heads add nothing. Each of the ${new_f - f}$ new hidden units adds "
        rf"$2 \times {d} + 1$ parameters, ${number(added)}$ in all. Divide that by (c).",
    )
    part.also_follows(lambda ffn, total: 100 * (2 * d * new_f + new_f + d - ffn) / total)
    here = "(e) Before and after"
    part.mistake(
        "over_new_total",
        "You divided by the new total. An increase is measured against the old one.",
        lambda total: 100 * added / (total + added),
        here,
    )
    part.mistake(
        "ratio",
        "That is the new total as a percentage of the old. The question asks for the increase.",
        lambda total: 100 + 100 * added / total,
        here,
    )
    part.mistake(
        "heads_add_parameters",
        "You doubled the attention's parameters. More heads only divide up the same matrices.",
        lambda attention, total: 100 * (added + attention) / total,
        here,
    )
    part.mistake(
        "fraction",
        FRACTION,
        lambda total: added / total,
        here,
    )
    return question


@family(
    "Count a GPT-2 of other sizes",
    topic="counting",
    minutes=8,
    lesson="09_parameter_counting",
    section="Tying, positions, biases and norms",
    hint="Make a list with one line for each table, linear layer and norm. A matrix that is used "
    "twice is stored once.",
)
def gpt2_count(rng: Rng) -> Question:
    vocab, context = rng.whole(20_000, 60_000, 100), rng.whole(256, 2048, 256)
    d, layers = rng.whole(256, 1280, 64), rng.whole(4, 30)
    block = 12 * d * d + 13 * d
    question = Question(
        f"A model is built like GPT-2. It has a vocabulary of ${number(vocab)}$ tokens, a learned "
        f"position table for ${context}$ positions, width ${d}$, and ${layers}$ blocks. A block "
        "has two LayerNorms, attention with Q, K, V and output projections, and an MLP of two "
        "linear layers that is four times as wide inside. Each of these linear layers has a bias, "
        "and each LayerNorm has a gain and a bias. One more LayerNorm follows the last block. The "
        "output head is tied to the token embedding, and has no bias."
    )
    part = question.ask(
        "tables",
        "How many parameters do the token embedding and the position table have together?",
        (vocab + context) * d,
        working=rf"$({number(vocab)} + {context}) \times {d}$.",
    )
    part.mistake("no_positions", "The position table is missing.", vocab * d)
    part.mistake("one_number_a_position", "Each position has a whole vector.", vocab * d + context)
    part.mistake(
        "table_biases", "A table is only looked up, and has no bias.", (vocab + context + 2) * d
    )
    part = question.ask(
        "block",
        "How many does one block have?",
        block,
        working="With $D$ for the width: attention has $4D^2 + 4D$, the MLP $8D^2 + 5D$, and the "
        "norms $4D$.",
    )
    for name, message, missing in (
        ("matrices_only", "That counts only the matrices, with no biases or norms.", 13 * d),
        ("no_biases", "The linear layers' biases are missing.", 9 * d),
        ("no_norms", "Two norms' parameters, or attention's four biases, are missing.", 4 * d),
        ("half_the_norms", "There are two norms, with two vectors each.", 2 * d),
        ("narrow_biases", "The MLP's first bias is as wide as its hidden layer.", 3 * d),
        ("no_output_projection", "Attention has a fourth linear layer.", d * d + d),
        ("one_mlp_layer", "The MLP has a second layer, back to the model's width.", 4 * d * d + d),
    ):
        part.mistake(name, message, block - missing, "One block")
    part = question.ask(
        "total",
        "How many does the whole model have?",
        lambda tables, block: tables + layers * block + 2 * d,
        working=rf"Add (a), ${layers}$ times (b), and $2 \times {d}$ for the last norm. The head "
        "adds nothing.",
    )
    for name, message, extra in (
        ("tied_twice", "You counted the head. It is the embedding's own matrix.", (vocab + 2) * d),
        ("no_final_norm", "The norm after the last block is missing.", 0),
        ("final_norm_as_rms", "The last LayerNorm has a bias as well as a gain.", d),
    ):
        part.mistake(
            name, message, lambda tables, block, extra=extra: tables + layers * block + extra
        )
    part.mistake(
        "one_block",
        "You counted one block. Each block has its own parameters.",
        lambda tables, block: tables + block + 2 * d,
        "The whole model",
    )
    return question


@family(
    "nanochat at another depth",
    topic="counting",
    minutes=6,
    lesson="10_nanochat",
    section="One number",
    hint="Find the width first. Only matrices count here: six in each block, and two that have a "
    "row for each token.",
)
def nanochat_depth(rng: Rng) -> Question:
    depth = rng.choice([depth for depth in range(6, 50, 2) if depth not in (20, 32)])
    vocab, d = rng.whole(16_384, 131_072, 64), 64 * depth
    table = vocab * d
    question = Question(
        f"nanochat is built at depth ${depth}$, with a vocabulary of ${number(vocab)}$ tokens. It "
        "has as many blocks as its depth, and its width is 64 times its depth. A block has "
        "attention, with Q, K, V and output projections of the full width, and an MLP of two "
        "linear layers that is four times as wide inside. There are no biases. RoPE and the norms "
        "have no parameters. The output head is not tied to the embedding."
    )
    part = question.ask(
        "block",
        "How many parameters does one block have?",
        12 * d * d,
        working=rf"The width is $D = {d}$. Attention has $4D^2$, and the MLP $2 \times 4D^2$.",
    )
    for name, message, value in (
        ("no_output_projection", "Attention has a fourth matrix, for its output.", 11 * d * d),
        ("one_mlp_layer", "The MLP has a second matrix, back to the model's width.", 8 * d * d),
        ("gated_mlp", "You counted three matrices in the MLP. This one has no gate.", 16 * d * d),
        ("with_biases", "You counted biases, and nanochat has none.", 12 * d * d + 9 * d),
        ("like_gpt2", "You counted biases and norms, as GPT-2 has.", 12 * d * d + 13 * d),
        ("all_blocks", "That is all the blocks together.", depth * 12 * d * d),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "total",
        "How many does the whole model have?",
        lambda block: depth * block + 2 * table,
        working=rf"${depth}$ times (a), and $2 \times {number(vocab)} \times {d}$ for the "
        "embedding and the head.",
    )
    part.mistake(
        "untied_once",
        "You counted the embedding or the head, but not both. They are separate matrices.",
        lambda block: depth * block + table,
    )
    part.mistake(
        "no_embeddings", "The embedding and the head are missing.", lambda block: depth * block
    )
    part.mistake(
        "one_block",
        "You counted one block. Each block has its own parameters.",
        lambda block: block + 2 * table,
    )
    part.mistake(
        "usual_vocabulary",
        "You used nanochat's usual vocabulary. This model has another.",
        lambda block: depth * block + 2 * 65_536 * d,
    )
    part = question.ask(
        "share",
        "What share of the total is in the embedding and the head together?",
        lambda total: 200 * table / total,
        decimals=1,
        unit="%",
        working=rf"Divide ${number(2 * table)}$ by (b).",
    )
    part.also_follows(lambda block, total: 100 - 100 * depth * block / total)
    here = "The embeddings' share"
    part.mistake(
        "one_table",
        "That is the share of only one of them.",
        lambda total: 100 * table / total,
        here,
    )
    part.mistake(
        "over_blocks",
        "You divided by the blocks' parameters, and not by the total.",
        lambda block: 200 * table / (depth * block),
        here,
    )
    part.mistake("fraction", FRACTION, lambda total: 2 * table / total, here)
    return question


@family(
    "Attention with shared keys and values",
    topic="counting",
    minutes=5,
    lesson="10_nanochat",
    section="Sharing keys and values",
    hint="Every projection reads the whole width. Ask of each of the four how many heads it must "
    "write, or read back.",
)
def shared_heads(rng: Rng) -> Question:
    kv, group, d_head = rng.whole(2, 12), rng.whole(3, 8), rng.whole(32, 160, 4)
    h, layers = kv * group, rng.whole(8, 80)
    d, narrow = h * d_head, kv * d_head
    question = Question(
        f"A model has ${layers}$ layers of width ${d}$. Its attention has ${h}$ query heads, which "
        f"divide that width equally, and only ${kv}$ key and value heads, each as wide as a query "
        "head (grouped-query attention). There are no biases."
    )
    part = question.ask(
        "key",
        "How many parameters does one layer's key projection have?",
        d * narrow,
        working=rf"A head is ${d} / {h} = {d_head}$ wide, so the matrix is ${d} \times {narrow}$.",
    )
    part.mistake("sharing_ignored", "That projection has fewer heads than the queries'.", d * d)
    part.mistake("one_head", "That is one key head, and there are several.", d * d_head)
    part.mistake("narrow_inputs", "The projection still reads the whole width.", narrow * narrow)
    part.mistake(
        "group_for_heads",
        "You used the number of query heads in a group as the number of key heads.",
        d * group * d_head,
    )
    part = question.ask(
        "attention",
        "How many do one layer's Q, K, V and output projections have together?",
        lambda key: 2 * d * d + 2 * key,
        working=rf"Q and the output have ${d}^2$ each. K and V have (a) each.",
    )
    for name, message, square, shared in (
        ("values_not_shared", "You shrank only one projection. Keys and values are shared.", 3, 1),
        ("output_shrunk", "Three of your projections are narrow. Only two are shared.", 1, 3),
        ("no_output_projection", "One of the full-width projections is missing.", 1, 2),
        ("all_shrunk", "You made all four projections narrow. Only two are shared.", 0, 4),
    ):
        part.mistake(name, message, lambda key, a=square, b=shared: a * d * d + b * key)
    part = question.ask(
        "saved",
        "How many parameters fewer does the whole model have than it would with a key and value "
        "head for each query head?",
        lambda attention: layers * (4 * d * d - attention),
        working=rf"Each of the ${layers}$ layers would have $4 \times {d}^2$ in place of (b).",
    )
    part.also_follows(lambda key: 2 * layers * (d * d - key))
    part.mistake(
        "one_layer", "That is one layer's saving.", lambda attention: 4 * d * d - attention
    )
    part.mistake(
        "keys_only",
        "The values are shared as well as the keys.",
        lambda key: layers * (d * d - key),
    )
    return question
