"""BERT, RoBERTa and DistilBERT, and T5 with its encoder and decoder."""

from course_kit.configs.huggingface.body import Body, classifier, cross_attention
from course_kit.configs.huggingface.config import Config
from course_lib.counting import pieces
from course_lib.counting.pieces import Axis
from course_lib.counting.rows import Row
from course_lib.errors import CourseError
from course_lib.sizes import Sizes, shown, whole


def bert(config: Config, head: str) -> Body:
    body = _bert_body(config)
    heads, d_model = body.heads, pieces.width(body.sizes)
    next_sentence = classifier(d_model, 2, name="next_sentence")
    return body._replace(
        heads=heads
        | {
            "LMHeadModel": heads["ForMaskedLM"],
            "ForPreTraining": [*heads["Model"], *heads["ForMaskedLM"], next_sentence],
            "ForNextSentencePrediction": [*heads["Model"], next_sentence],
        }
    )


def roberta(config: Config, head: str) -> Body:
    body = _bert_body(config)
    return body._replace(heads=body.heads | {"ForCausalLM": body.heads["ForMaskedLM"]})


def distilbert(config: Config, head: str) -> Body:
    sizes = config.sizes()
    rows = _encoder(sizes, [], [])
    heads = _encoder_heads(config, sizes)
    heads["Model"] = []
    return Body(sizes, rows, [pieces.attention_layers(sizes, cached=False)], "gelu", heads)


def _bert_body(config: Config) -> Body:
    positions = config.get("position_embedding_type")
    if positions not in (None, "absolute"):
        raise CourseError(
            f"position_embedding_type is {shown(positions)}, and only 'absolute' can be counted."
        )
    sizes = config.sizes()
    n_segments = Axis("n_segments", config.size("type_vocab_size", least=0))
    segments = pieces.table("segments", "embedding", n_segments, pieces.width(sizes))
    layers = [pieces.attention_layers(sizes, cached=config.flag("is_decoder"))]
    cross = []
    if config.flag("add_cross_attention"):
        cross = cross_attention(sizes, "layer", bias=True)
        layers *= 2
    heads = _encoder_heads(config, sizes)
    if not config.tied:  # transformers then leaves the head's two names for its bias apart too
        spare = pieces.make_row("spare_bias", "head", "vector", [pieces.vocabulary(sizes)], None)
        heads["ForMaskedLM"].append(spare)
    return Body(sizes, _encoder(sizes, [segments], cross), layers, "gelu", heads)


def _encoder(sizes: Sizes, segments: list[Row], cross: list[Row]) -> list[Row]:
    attention = pieces.attention(sizes, bias=True) + cross
    block = pieces.post_norm_block(sizes, "layer", attention, pieces.mlp(sizes, bias=True))
    return [
        pieces.embedding(sizes),
        pieces.positions(sizes),
        *segments,
        pieces.norm("embedding_norm", pieces.width(sizes), "layer", part="embedding"),
        *pieces.repeat(block, sizes.n_layers),
    ]


def _encoder_heads(config: Config, sizes: Sizes) -> dict[str, list[Row]]:
    d_model = pieces.width(sizes)
    pooler = pieces.linear("pooler", "head", d_model, d_model, bias=True)
    labels = classifier(d_model, config.n_labels)
    return {
        "ForMaskedLM": [
            pieces.linear("head_transform", "head", d_model, d_model, bias=True),
            pieces.norm("head_norm", d_model, "layer", part="head"),
            pieces.head(sizes, config.tied, bias=True),
        ],
        "Model": [pooler],
        "ForSequenceClassification": [pooler, labels],
        "ForTokenClassification": [labels],
        "ForQuestionAnswering": [labels],
        "ForMultipleChoice": [pooler, classifier(d_model, 1)],
    }


def t5(config: Config, head: str) -> Body:
    sizes = config.sizes()
    d_model = pieces.width(sizes)
    gated = str(config.get("feed_forward_proj")).startswith("gated")
    if "is_gated_act" in config.given:
        gated = config.flag("is_gated_act")
    attention, mlp = pieces.attention(sizes), pieces.mlp(sizes, gated=gated)
    buckets = Axis("n_buckets", config.size("relative_attention_num_buckets"))
    n_heads = Axis("n_heads", sizes.n_heads)

    def stack(name: str, attention: list[Row], n_layers: int) -> list[Row]:
        block = pieces.pre_norm_block(sizes, "rms", attention, mlp)
        return [
            pieces.table(f"{name}_positions", "positions", buckets, n_heads),  # one for all layers
            *pieces.repeat(block, n_layers, f"{name} block"),
            pieces.norm(f"{name}_norm", d_model, "rms"),
        ]

    rows = [pieces.embedding(sizes), *stack("encoder", attention, sizes.n_layers)]
    layers = [pieces.attention_layers(sizes, cached=False)]
    if head not in ("EncoderModel", "ForTokenClassification"):
        n_layers = config.optional_size("num_decoder_layers") or sizes.n_layers
        if config.get("num_decoder_layers") is None and "num_hidden_layers" in config.original:
            # That alias reaches the encoder alone: the decoder has its depth by then.
            n_layers = whole("num_layers", config.original.get("num_layers", 6))
        rows += stack("decoder", attention + cross_attention(sizes, "rms", bias=False), n_layers)
        layers.append(pieces.attention_layers(sizes)._replace(n_layers=2 * n_layers))
    if not config.tied and head in ("", "ForConditionalGeneration"):
        config.notes.append(
            "The head is untied, as in the checkpoint. transformers 5 ties it when it builds from "
            "the config alone, and then counts fewer."
        )
    labels = classifier(d_model, config.n_labels)
    pooler = pieces.linear("pooler", "head", d_model, d_model, bias=True)
    heads = {
        "ForConditionalGeneration": [pieces.head(sizes, config.tied)],
        "Model": [],
        "EncoderModel": [],
        "ForSequenceClassification": [pooler, labels],
        "ForTokenClassification": [labels],
        "ForQuestionAnswering": [labels],
    }
    return Body(sizes, rows, layers, "gated" if gated else "relu", heads)
