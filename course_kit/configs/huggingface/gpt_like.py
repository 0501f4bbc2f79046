"""Decoders with LayerNorm and a two-matrix MLP: GPT-2, GPT-NeoX and OPT."""

from course_kit.configs.huggingface.body import Body, classifier, cross_attention, decoder_heads
from course_kit.configs.huggingface.config import Config
from course_lib.counting import pieces
from course_lib.counting.pieces import Axis


def gpt2(config: Config, head: str) -> Body:
    sizes = config.sizes()
    d_model = pieces.width(sizes)
    attention, layers = pieces.attention(sizes, bias=True), [pieces.attention_layers(sizes)]
    if config.flag("add_cross_attention"):
        attention += cross_attention(sizes, "layer", bias=True)
        layers *= 2
    block = pieces.pre_norm_block(sizes, "layer", attention, pieces.mlp(sizes, bias=True))
    rows = [
        pieces.embedding(sizes),
        pieces.positions(sizes),
        *pieces.repeat(block, sizes.n_layers),
        pieces.norm("final_norm", d_model, "layer"),
    ]
    heads = decoder_heads(config, sizes)
    language = heads.pop("ForCausalLM")
    n_choices = 1 if config.flag("summary_proj_to_labels") else sizes.d_model
    choice = [classifier(d_model, n_choices)] if config.flag("summary_use_proj") else []
    heads = {"LMHeadModel": language, **heads, "DoubleHeadsModel": language + choice}
    return Body(sizes, rows, layers, "gelu", heads)


def gpt_neox(config: Config, head: str) -> Body:
    sizes = config.sizes()
    attention = pieces.attention(sizes, config.flag("attention_bias"))
    block = pieces.pre_norm_block(sizes, "layer", attention, pieces.mlp(sizes, bias=True))
    rows = [
        pieces.embedding(sizes),
        *pieces.repeat(block, sizes.n_layers),
        pieces.norm("final_norm", pieces.width(sizes), "layer"),
    ]
    return Body(sizes, rows, [pieces.attention_layers(sizes)], "gelu", decoder_heads(config, sizes))


def opt(config: Config, head: str) -> Body:
    sizes = config.sizes()
    d_model = d_word = pieces.width(sizes)
    if config.optional_size("word_embed_proj_dim") not in (None, sizes.d_model):
        d_word = Axis("d_word", config.size("word_embed_proj_dim"))
    projected = d_word != d_model
    bias, pre_norm = config.flag("enable_bias"), config.flag("do_layer_norm_before")
    style = "layer" if config.flag("layer_norm_elementwise_affine") else "layer_bare"
    make_block = pieces.pre_norm_block if pre_norm else pieces.post_norm_block
    block = make_block(sizes, style, pieces.attention(sizes, bias), pieces.mlp(sizes, bias))

    rows = [pieces.table("embedding", "embedding", pieces.vocabulary(sizes), d_word)]
    if projected:
        rows.append(pieces.linear("project_in", "embedding", d_word, d_model))
    n_positions = Axis("(context + 2)", sizes.context + 2)  # OPT numbers its positions from 2
    rows.append(pieces.table("positions", "positions", n_positions, d_model))
    rows += pieces.repeat(block, sizes.n_layers)
    if pre_norm and not config.flag("_remove_final_layer_norm"):
        rows.append(pieces.norm("final_norm", d_model, style))
    if projected:
        rows.append(pieces.linear("project_out", "head", d_model, d_word))
    heads = decoder_heads(config, sizes, d_out=d_word)
    del heads["ForTokenClassification"]
    return Body(sizes, rows, [pieces.attention_layers(sizes)], "relu", heads)
