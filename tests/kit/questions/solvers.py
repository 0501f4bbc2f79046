"""Each family solved again, from the numbers that its statement prints.

A solver gets the statement's pieces of mathematics that hold numbers, in order, and the text. It
uses torch, transformers, the course's own models or plain loops, and nothing of the family's code.
"""

import math
import re
from functools import cache
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from course_lib import inference, objectives, positional, scaling, tokens
from course_lib.models import (
    GPT,
    GPTConfig,
    Llama,
    LlamaConfig,
    Nanochat,
    NanochatConfig,
    llama,
)
from course_lib.models.experts import MixtureOfExperts
from course_lib.models.lora import LoRALinear, with_lora
from course_lib.models.measure import measure_cache_bytes, measure_flops

NUMBER = r"-?\d+(?:\.\d+)?"
VALUE = rf"\\begin\{{pmatrix\}}.*?\\end\{{pmatrix\}}|\((?:{NUMBER},\\ )+{NUMBER}\)|{NUMBER}"
GIB = 1024**3
SOLVERS = {}


def solve(name, markdown):
    """The answers in the order of the parts."""
    return SOLVERS[name](*printed(markdown), markdown)


def printed(markdown):
    """Every number, vector and matrix that stands alone between dollar signs, or after a `=`."""
    found = []
    for formula in re.findall(
        r"\$+([^$]+)\$+", re.sub(r"\{(-[\d.]+)\}", r"\1", markdown.replace("{,}", ""))
    ):
        for piece in formula.split(r"\qquad"):
            piece = piece.split(" = ")[-1].strip()
            if power := re.fullmatch(rf"({NUMBER}) \\times 10\^\{{(\d+)\}}", piece):
                found.append(float(f"{power[1]}e{power[2]}"))
            elif re.fullmatch(NUMBER, piece):
                found.append(float(piece) if "." in piece else int(piece))
            elif re.fullmatch(VALUE, piece):
                rows = [list(map(float, re.findall(NUMBER, row))) for row in piece.split(r"\\")]
                found.append(tensor(rows if "pmatrix" in piece else rows[0]))
    return found


def solver(function):
    SOLVERS[function.__name__] = function
    return function


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def empty(shape):
    return torch.empty([int(size) for size in shape], device="meta")


def size(*modules):
    return sum(p.numel() for module in modules for p in module.parameters())


def on_meta(make, *args, **kwargs):
    with torch.device("meta"):
        return make(*args, **kwargs)


def weights_of(q, k, **options):
    """Attention's output is its weights when the values are the identity."""
    return F.scaled_dot_product_attention(q[None], k, torch.eye(len(k)).double(), **options)[0]


def numbers_in(text, pattern):
    return [int(digits) for digits in re.findall(r"\d+", re.search(pattern, text)[1])]


@solver
def broadcasting(x, y, z, text):
    x, y, z = (np.zeros(shape.int().tolist(), np.int8) for shape in (x, y, z))
    m = x.mean(axis=1, keepdims=True)
    return m.shape, (m + y).shape, (x @ z.swapaxes(-1, -2)).shape


@solver
def one_query(q, k, v, text):
    scores = [sum(q * key) / math.sqrt(len(q)) for key in k]
    return scores, weights_of(q, k), F.scaled_dot_product_attention(q[None], k, v)[0]


@solver
def projections(x, w_q, w_k, token, same_token, text):
    q, k = F.linear(x, w_q.T), F.linear(x, w_k.T)
    return q[token], k, torch.einsum("id,jd->ij", q, k)[same_token]


@solver
def masked_row(padding, query, scores, text):
    mask = torch.ones(8, 8).tril().bool()
    mask[:, :padding] = False
    return mask[query], weights_of(tensor([1]), scores[:, None], attn_mask=mask[query][None])


@solver
def head_shapes(n_heads, queries, keys, width, text):
    x, memory = (
        torch.empty([*shape.int()[:2], 1]).expand(-1, -1, width) for shape in (queries, keys)
    )
    k = memory.unflatten(-1, (n_heads, -1)).transpose(1, 2)
    q = x.unflatten(-1, (n_heads, -1)).transpose(1, 2)
    weights = empty(q.shape) @ empty(k.shape).mT
    return k.shape, weights.shape, (weights @ empty(k.shape)).transpose(1, 2).flatten(2).shape


@solver
def split_heads(n_heads, text):
    names = {"np": np}
    for line in re.findall(r"`([xab] = .*?)`", text):
        exec(line, names)
    in_a, in_b = (eval(entry, names) for entry in re.findall(r"`([ab]\[.*?\])`", text))
    assert len(names["a"]) == n_heads
    return in_a, in_b, np.argwhere(names["x"] == in_b)[0, 0]


@solver
def sinusoids(d, base, position, column, first, second, text):
    row = positional.sinusoidal_encoding(position + 1, d, base)[position]
    return position / math.exp(math.log(base) * (column - column % 2) / d), row[[first, second]]


@solver
def rope_rotation(d, position, base, q, text):
    angles = position / base ** (tensor([0, 2]) / d)
    turned = torch.complex(q[:2], q[2:]) * torch.polar(torch.ones(2).double(), angles)
    rotated = torch.cat([turned.real, turned.imag])
    assert np.allclose(rotated, positional.rope(q[None].numpy(), [position], base))
    return angles, rotated


@solver
def norms(x, gain, bias, text):
    return x.var(correction=0), F.layer_norm(x, [4], gain, bias, 0), F.rms_norm(x, [4], gain, 0)


@solver
def pre_norm(eps, x, up, down, text):
    hidden = F.relu(F.linear(F.rms_norm(x, [2], eps=eps), up.T))
    return hidden, x + F.linear(hidden, down.T)


@solver
def next_token_loss(ids, logits, text):
    targets = ids[1:].long()
    each = F.cross_entropy(logits, targets, reduction="none")
    return (-each).exp(), F.cross_entropy(logits, targets)


@solver
def byte_pairs(length, text):
    letters = re.search(r"`([a-z ]{20,})`", text)[1].replace(" ", "")
    merges = tokens.train(letters, 2)
    assert len(letters) == length
    most = max(letters.count(a + b) for a in letters for b in letters)
    return most, len(tokens.encode(letters, merges[:1])), len(tokens.encode(letters, merges))


@solver
def temperature_top_k(logits, temperature, k, text):
    warm = TemperatureLogitsWarper(float(temperature))(None, logits[None])
    return warm[0].softmax(0), TopKLogitsWarper(k)(None, warm)[0].softmax(0)


@solver
def top_p(probs, p, text):
    kept = TopPLogitsWarper(p)(None, probs.log()[None])[0].softmax(0)
    return kept.count_nonzero(), kept


@cache
def gpt(d):
    return on_meta(GPT, GPTConfig(vocab_size=1, d_model=d, n_layers=1, n_heads=1, context=1))


@solver
def gpt2_count(vocab, context, d, layers, text):
    model = gpt(d)  # its one block stands for all of them
    model.embedding.weight = model.head.weight = nn.Parameter(empty([vocab, d]))
    model.positions.weight = nn.Parameter(empty([context, d]))
    block = size(model.blocks[0])
    return size(model.embedding, model.positions), block, size(model) + (layers - 1) * block


@cache
def nanochat(depth):
    config = NanochatConfig.from_depth(depth, n_layers=1, n_heads=1)
    return on_meta(Nanochat, config)


@solver
def nanochat_depth(depth, vocab, text):
    model = nanochat(depth)
    for table in (model.embedding, model.head):
        table.weight = nn.Parameter(empty([vocab, model.config.d_model]))
    block = size(model.blocks[0])
    total = size(model) + (depth - 1) * block
    return block, total, 100 * size(model.embedding, model.head) / total


@solver
def shared_heads(layers, d, n_heads, n_kv_heads, text):
    configs = [LlamaConfig(1, d, 1, n_heads, n) for n in (n_kv_heads, n_heads)]
    shared, full = (on_meta(llama.Attention, config, 0) for config in configs)
    return size(shared.key), size(shared), layers * (size(full) - size(shared))


@solver
def encoder_layer(d, n_heads, d_ff, new_d_ff, text):
    old = nn.TransformerEncoderLayer(d, n_heads, d_ff, device="meta")
    new = nn.TransformerEncoderLayer(d, 2 * n_heads, new_d_ff, device="meta")
    growth = 100 * (size(new) / size(old) - 1)
    return size(old.self_attn), size(old.linear1, old.linear2), size(old), growth


@solver
def cache_mask(old, new, nth, text):
    mask = np.tri(old + new, dtype=bool)[old:]
    return mask.shape, mask[nth - 1].sum(), mask.sum()


@cache
def training_bytes():
    """For each parameter, as torch keeps them after a step."""
    weight = torch.ones(100, requires_grad=True)
    adam = torch.optim.Adam([weight])
    weight.sum().backward()
    adam.step()
    kept = [weight, weight.grad, *adam.state[weight].values()]
    return sum(each.nbytes for each in kept if each.ndim) / 100


@solver
def training_memory(millions, per_text, gpu, text):
    state = millions * 1e6 * training_bytes() / GIB
    fit = next(n for n in count() if state + (n + 1) * per_text > gpu)
    return millions * 1e6 * torch.bfloat16.itemsize / GIB, state, fit


@cache
def cached_bytes(n_heads, n_kv_heads, d_head):
    config = LlamaConfig(1, 8, 1, n_heads, n_kv_heads, own_d_head=d_head)
    return measure_cache_bytes(Llama(config).bfloat16(), torch.zeros(1, 1).long())


@solver
def kv_cache(layers, n_heads, n_kv_heads, d_head, batch, prompt, reply, text):
    each = layers * cached_bytes(n_heads, n_kv_heads, d_head)
    return each, sum([each * prompt, each * reply] * batch) / GIB


@cache
def block_flops(d, context, backward):
    """For each token, as torch counts them. The head is taken off again."""
    model = on_meta(Nanochat, NanochatConfig(1, d, 1, 1, context=context))
    flops = measure_flops(model, empty([1, context]).long(), backward=backward) // context
    return flops - (6 if backward else 2) * d, size(model.blocks[0])


@solver
def training_time(layers, d, blocks, head, context, billions, gpus, peak, percent, text):
    (forward, block), (both, _) = (block_flops(d, context, back) for back in (False, True))
    assert layers * block == blocks
    training = layers * both + 6 * head
    seconds = training * billions * 1e9 / gpus / (peak * percent / 100)
    return layers * forward + 2 * head, training, seconds / 60 / 60


@solver
def linear_gradients(x, w, g, rate, text):
    b = torch.zeros(2).double().requires_grad_()
    (x.requires_grad_() @ w.requires_grad_() + b).backward(g)
    torch.optim.SGD([w], rate).step()
    return x.grad, b.grad, w.grad, w.detach()


@solver
def attention_gradients(w, g, k, v, text):
    q = torch.zeros(4).double().requires_grad_()
    scores = q @ k.T / math.sqrt(4) + w.log()  # the offset gives the printed weights
    weights = scores.softmax(0)
    assert torch.allclose(weights, w)
    return torch.autograd.grad(weights @ v, [weights, scores, q], g)


@solver
def transposed_strides(shape, text):
    x = torch.empty(shape.int().tolist())
    y = x.transpose(1, 2)
    return x.stride(), y.stride(), y[tuple(numbers_in(text, r"`y\[(.*?)\]`"))].storage_offset()


@solver
def adamw_update(step, w, g, m, v, beta1, beta2, rate, decay, text):
    weight = tensor(w).requires_grad_()
    weight.grad = tensor(g)
    adam = torch.optim.AdamW([weight], rate, (beta1, beta2), eps=0, weight_decay=decay)
    adam.state[weight] = {"step": tensor(step - 1), "exp_avg": tensor(m), "exp_avg_sq": tensor(v)}
    adam.step()
    m, v = adam.state[weight]["exp_avg"], adam.state[weight]["exp_avg_sq"]
    return [m, v], [m / (1 - beta1**step), v / (1 - beta2**step)], weight.detach()


@solver
def clipped_gradient(n_first, first, n_second, second, limit, text):
    parameters = [torch.zeros(n).double().requires_grad_() for n in (2, 1)]
    (torch.stack([first] * n_first + [second] * n_second) @ torch.cat(parameters)).mean().backward()
    gradient = torch.cat([each.grad for each in parameters])
    norm = nn.utils.clip_grad_norm_(parameters, limit)
    return gradient, norm, torch.cat([each.grad for each in parameters])


@solver
def loss_per_byte(nats, lengths, text):
    bits = -(-nats[lengths != 0]).exp().prod().log2()
    return bits, scaling.bits_per_byte(nats.numpy(), lengths.numpy())


@solver
def power_law(small, first, middle, second, large, text):
    line = np.polyfit(np.log([small, middle]), np.log([first, second]), 1)
    return -line[0], np.exp(np.polyval(line, np.log(large)))


@solver
def compute_budget(flops, ratio, growth, text):
    parameters, n_tokens = scaling.split_budget(flops, ratio)
    assert math.isclose(6 * parameters * n_tokens, flops)
    return parameters / 1e6, n_tokens / 1e9, scaling.split_budget(flops * growth, ratio)[0] / 1e6


@solver
def loss_mask(q1, r1, q2, r2, q3, r3, ignored, _, text):
    a = objectives.render_chat([([1] * q1, [2] * r1), ([1] * q2, [2] * r2)], bos=9)
    _, targets = objectives.pad_batch([a, objectives.render_chat([([1] * q3, [2] * r3)], bos=9)])
    return len(a[0]), (targets != ignored).sum(), (targets == ignored).sum()


@solver
def masked_mean(ignored, targets, losses, text):
    log_probs = -losses.reshape(-1, 1).expand(-1, 50)
    loss = F.nll_loss(log_probs, targets.flatten().long(), ignore_index=ignored)
    return (targets != ignored).sum(), loss


@solver
def advantages(rewards, log_probs, text):
    row = int("of the second prompt" in text)
    found = objectives.group_advantages(rewards.numpy(), eps=0)[row]
    loss = sum(-a * log_prob for a, log_prob in zip(found, log_probs.tolist(), strict=True)) / 4
    return rewards[row].mean(), found, loss


@solver
def preference_loss(chosen, rejected, old_chosen, old_rejected, beta, text):
    margin = beta * ((chosen - rejected) - (old_chosen - old_rejected))
    return margin, -F.logsigmoid(tensor(margin))


@solver
def adapter_count(layers, d, n_heads, n_kv_heads, d_head, d_ff, rank, text):
    assert d == n_heads * d_head
    block = on_meta(llama.Block, LlamaConfig(1, d, 1, n_heads, n_kv_heads, d_ff), 0)
    block = with_lora(block, rank, 1, ["query", "value", "mlp"])
    value, mlp, whole = (
        sum(p.numel() for p in part.parameters() if p.requires_grad)
        for part in (block.attention.value, block.mlp, block)
    )
    return value, mlp, layers * whole


@solver
def adapter_merge(alpha, w, a, b, x, text):
    layer = LoRALinear(nn.Linear(3, 3, bias=False), rank=len(b), alpha=alpha)
    layer.base.weight.data, layer.a.data, layer.b.data = w.T, a, b
    return layer(torch.eye(3).double()).detach(), layer(x).detach()


@solver
def online_softmax(old, total, weighted, scores, values, text):
    # One key, whose score is the logarithm of their exponentials' sum, stands for all the old ones.
    every = torch.cat([tensor([old + math.log(total)]), scores])
    output = every.softmax(0) @ torch.cat([tensor([weighted / total]), values])
    new_total = (every - max(old, *scores)).exp().sum()
    return new_total, output * new_total, output


@solver
def quantised_column(w, lowest, highest, text):
    assert (lowest, highest) == (-127, 127)
    return inference.quantise_int8(w.numpy())[::-1]


@solver
def speculation(p, q, token, ahead, text):
    accepted = (p / q).clamp(max=1)
    rate = float(q @ accepted)
    residual = (p - q * accepted) / (1 - rate)  # what makes the whole come to p
    stops = [rate**n * (1 - rate) for n in range(ahead)] + [rate**ahead]
    return accepted[token], residual, rate, sum((n + 1) * stop for n, stop in enumerate(stops))


@solver
def routing(logits, outputs, text):
    best, chosen = logits.softmax(0).topk(2)  # in Mixtral's order
    gates = torch.zeros(5).double().scatter(0, chosen, best / best.sum())
    return gates, sum(gates[expert] * outputs[expert] for expert in chosen)


@solver
def active_parameters(layers, d, n_experts, k, d_ff, millions, text):
    layer = on_meta(MixtureOfExperts, d, d_ff, 1, 1)
    expert, router = size(layer.ups, layer.downs), size(nn.Linear(d, n_experts, False, "meta"))
    return expert, *(millions * 10**6 + layers * (router + n * expert) for n in (n_experts, k))
