"""What a family's builder returns: the model without a head, and the heads it can take."""

from typing import NamedTuple

from course_kit.configs.huggingface.config import Config
from course_lib.counting import pieces
from course_lib.counting.pieces import Axis
from course_lib.counting.rows import AttentionLayers, Row
from course_lib.sizes import Sizes


class Body(NamedTuple):
    sizes: Sizes
    rows: list[Row]
    attention: list[AttentionLayers]
    activation: str
    # Each head's rows, by how its class's name ends. The language model comes first.
    heads: dict[str, list[Row]]


def classifier(d_in: Axis, n_labels: int, bias: bool = True, name: str = "classifier") -> Row:
    return pieces.linear(name, "head", d_in, Axis("n_labels", n_labels), bias)


def decoder_heads(
    config: Config, sizes: Sizes, token_bias: bool = True, d_out: Axis | None = None
) -> dict[str, list[Row]]:
    d_out = d_out or pieces.width(sizes)
    return {
        "ForCausalLM": [pieces.head(sizes, config.tied, d_in=d_out)],
        "Model": [],
        "ForSequenceClassification": [classifier(d_out, config.n_labels, bias=False)],
        "ForTokenClassification": [classifier(d_out, config.n_labels, token_bias)],
        "ForQuestionAnswering": [classifier(d_out, 2)],
    }


def cross_attention(sizes: Sizes, style: str, bias: bool) -> list[Row]:
    return [
        pieces.norm("cross_attention_norm", pieces.width(sizes), style),
        *pieces.attention(sizes, bias, name="cross_attention"),
    ]
