import numpy as np

from course_tools.authoring.exercise import Module, case
from course_tools.authoring.inputs import sizes

KEY = Module(
    "TinyGPT",
    minutes=12,
    section="The model",
    groups={"a full context": 2, "shorter texts": 1, "gradients and parameters": 2},
    hints=[
        "Follow the lesson's table of parts from top to bottom.",
        "The position table is looked up by 0, 1, 2, ..., as many as there are tokens in this "
        "call. The blocks need a container that a module can see into.",
        "Add the tokens' rows to the rows of `torch.arange(n)`. Pass the sum through each block "
        "in turn, then the norm, then the head. Return the logits without a softmax.",
    ],
)


@KEY.cases
def _(rng):
    small = {"vocab_size": 5, "d_model": 4, "n_layers": 2, "n_heads": 2, "context": 6}

    def ids(batch, n):
        return np.array([rng.permutation(np.arange(6) % 5)[:n] for _ in range(batch)])

    yield case("one block", "a full context", ids(1, 6)).on(**small | {"n_layers": 1})
    yield case("two blocks, a batch", "a full context", ids(2, 6)).on(**small)
    yield case("as many texts as tokens", "shorter texts", ids(3, 3)).on(**small | {"n_heads": 1})
    yield case("a batch of single tokens", "shorter texts", ids(2, 1)).on(**small)
    yield (
        case("the gradients", "gradients and parameters", ids(2, 4))
        .within(1e-3)
        .on(read="gradients", **small)
    )
    vocab_size, context = sizes(rng, 10, 99, 2)
    yield case("the parameter count", "gradients and parameters").on(
        read="parameters", vocab_size=vocab_size, d_model=6, n_layers=3, n_heads=3, context=context
    )


PLACES = "torch.arange(tokens.shape[1])"
OUT = "self.head(self.final_norm(x))"

KEY.mistake("no_positions", "The positions are never added.", {f" + self.positions({PLACES})": ""})
KEY.mistake(
    "positions_by_id",
    "You look the positions up by the tokens' ids. They depend only on where each token stands.",
    {PLACES: "tokens"},
)
KEY.mistake(
    "length_from_batch",
    "You take the number of tokens from the first axis, which counts texts.",
    {"tokens.shape[1]": "len(tokens)"},
)
KEY.mistake(
    "whole_context",
    "You add the whole position table, which fits only a text that fills the context. While it "
    "writes, a model is given shorter ones.",
    {f"self.positions({PLACES})": "self.positions.weight"},
)
KEY.mistake(
    "plain_list",
    "Your blocks sit in a plain list, where `parameters()` cannot find them. They would never be "
    "trained.",
    {"nn.ModuleList(": "("},
)
KEY.mistake(
    "one_block_reused",
    "Your list holds one block several times, so all the layers share its parameters.",
    {" for _ in range(n_layers)]": "] * n_layers"},
)
KEY.mistake(
    "blocks_not_chained",
    "Every block reads the embeddings, and only the last one's result is kept. Each should read "
    "the one before.",
    {"x = block(x)": "last = block(x)", "final_norm(x)": "final_norm(last)"},
)
KEY.mistake(
    "blocks_have_no_effect",
    "The blocks have no effect. Each returns a new stream, which must replace the old.",
    {"x = block(x)": "block(x)"},
)
KEY.mistake(
    "extra_skip",
    "You add each block's input to its output. The block has its skips inside, so the stream is "
    "doubled.",
    {"x = block(x)": "x = x + block(x)"},
)
KEY.mistake("no_final_norm", "The final norm is never applied.", {OUT: "self.head(x)"})
KEY.mistake(
    "norm_after_every_block",
    "You apply the final norm after every block. It comes once, after the last.",
    {"x = block(x)": "x = self.final_norm(block(x))", OUT: "self.head(x)"},
)
KEY.mistake(
    "returns_probabilities",
    "You return probabilities. The loss applies softmax itself, so a model returns logits.",
    {OUT: f"{OUT}.softmax(-1)"},
)
KEY.mistake(
    "last_position_only",
    "You return the last position's logits alone. Training scores every position.",
    {OUT: f"{OUT}[:, -1]"},
)
KEY.mistake(
    "head_with_bias",
    "Your head has a bias. `nn.Linear` makes one unless it is told not to.",
    {", bias=False": ""},
)
KEY.mistake(
    "head_tied",
    "Your head shares the embedding's table. Here it has a weight of its own.",
    {"bias=False)": "bias=False)\n        self.head.weight = self.embedding.weight"},
)

KEY.trace("one block", "two blocks, a batch")
KEY.step("the tokens' embeddings", "self.embedding(tokens)", called="tok token emb")
KEY.step(
    "the positions' embeddings",
    "self.positions.weight[: tokens.shape[1]]",
    called="pos position positions",
    after=(),
)
KEY.step("the sum of the embeddings", "first.x", called="x h")
KEY.step("the first block's output", "self.blocks[0](first.x)", called="x h")
KEY.step("the last block's output", "x", called="x h")
KEY.step("the final norm's output", "self.final_norm(x)", called="x h norm")

KEY.also_right(
    {
        "nn.ModuleList([": "nn.Sequential(*[",
        f"self.positions({PLACES})": "self.positions.weight[: tokens.size(-1)]",
    }
)
