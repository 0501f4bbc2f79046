"""How much sooner `course train` reaches a loss of 1.88 than nanoGPT's recipe for a CPU.

    python benchmarks/train_speed.py [--text tinyshakespeare.txt] [--long]

The peer is that recipe in plain torch, run in full: 4 layers of width 128, 4 heads, context 64,
batch 12, 2,000 AdamW steps. Both times are of the training loop alone, and one function of this
file scores both models. Our runs are spread through the peer's, so that a machine whose speed
drifts slows both alike. Exits with 1 if a target is missed.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_kit.texts import read_text, tiny_shakespeare
from course_lib.training import Corpus
from course_tools.runs.checkpoint import load_model

TARGET_LOSS, TARGET_RATIO, TARGET_OVERHEAD = 1.88, 15, 10
WIDTH, HEADS, LAYERS, CONTEXT, BATCH, STEPS, WARMUP = 128, 4, 4, 64, 12, 2000, 100


class PeerBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm_1, self.norm_2 = (nn.LayerNorm(WIDTH, bias=False) for _ in range(2))
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.attention_out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.mlp_out = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm_1(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attention_out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp_out(F.gelu(self.up(self.norm_2(x))))


class Peer(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(PeerBlock() for _ in range(LAYERS)))
        self.norm = nn.LayerNorm(WIDTH, bias=False)
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                nn.init.normal_(weight, std=0.02 / (math.sqrt(2 * LAYERS) if "_out" in name else 1))

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens) + self.positions.weight[: tokens.shape[1]]
        return F.linear(self.norm(self.blocks(x)), self.embedding.weight)


def peer_steps(model: Peer, tokens: Tensor) -> Iterator[float]:
    """Train, yielding the seconds that each step took."""
    groups = [
        {"params": [w for w in model.parameters() if w.ndim == 2], "weight_decay": 0.1},
        {"params": [w for w in model.parameters() if w.ndim < 2], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99))
    for step in range(STEPS):
        began = time.perf_counter()
        cosine = (1 + math.cos(math.pi * (step - WARMUP) / (STEPS - WARMUP))) / 2
        for group in optimizer.param_groups:
            group["lr"] = (
                1e-3 * (step + 1) / (WARMUP + 1) if step < WARMUP else 1e-4 + 9e-4 * cosine
            )
        windows = tokens[
            torch.randint(len(tokens) - CONTEXT, (BATCH, 1)) + torch.arange(CONTEXT + 1)
        ]
        loss = F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        yield time.perf_counter() - began


@torch.no_grad()
def score(model: nn.Module, tokens: Tensor) -> float:
    """Nats a character over all the held-out text, one window at a time."""
    pairs = zip(tokens[:-1].split(CONTEXT), tokens[1:].split(CONTEXT), strict=True)
    total = sum(F.cross_entropy(model(x[None])[0], y, reduction="sum").item() for x, y in pairs)
    return total / (len(tokens) - 1)


def ours(text: Path, held_out: Tensor, *flags: str) -> tuple[float, float, float]:
    """Run the real command. Its loss, its loop's seconds and its whole process's seconds."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "course_tools", "train", "--text", str(text), "--out", out]
        began = time.perf_counter()
        done = subprocess.run(
            [*command, "--json", "--device", "cpu", *flags], capture_output=True, check=True
        )
        whole = time.perf_counter() - began
        result = json.loads(done.stdout.splitlines()[-1])
        loss = score(load_model(out)[0], held_out)
    if abs(loss - result["val_loss"]) > 1e-4:
        sys.exit(f"The command reported {result['val_loss']}, but its checkpoint scores {loss}.")
    name = " ".join(("course train", *flags))
    print(f"{name:<28}{loss:8.3f}{result['train_seconds']:10.1f}{whole:12.1f}", flush=True)
    return loss, result["train_seconds"], whole


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `course train` against nanoGPT's recipe.")
    parser.add_argument("--text", help="a copy of Tiny Shakespeare, to save the download")
    parser.add_argument("--long", action="store_true", help="also run the long preset")
    options = parser.parse_args()
    content = read_text(options.text) if options.text else tiny_shakespeare()
    corpus = Corpus(content)
    torch.manual_seed(0)
    peer = Peer(corpus.tokenizer.vocab_size)
    steps = peer_steps(peer, corpus.train)

    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    print(f"{'':<28}{'loss':>8}{'loop (s)':>10}{'process (s)':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        text = Path(scratch, "text.txt")
        text.write_text(content, encoding="utf-8")
        runs, peer_seconds = [], 0.0
        for seed in range(3):
            peer_seconds += sum(islice(steps, STEPS // 4))
            runs.append(ours(text, corpus.validation, "--seed", str(seed)))
        peer_seconds += sum(steps)
        print(f"{'nanoGPT recipe':<28}{score(peer, corpus.validation):8.3f}{peer_seconds:10.1f}")
        if options.long:
            ours(text, corpus.validation, "--preset", "long")

    worst = max(loss for loss, _, _ in runs)
    ratio = peer_seconds / statistics.mean(loop for _, loop, _ in runs)
    overhead = max(whole - loop for _, loop, whole in runs)
    print(f"\nWorst loss {worst:.3f} (target {TARGET_LOSS} or less).")
    print(f"{ratio:.1f} times sooner (target {TARGET_RATIO} or more).")
    print(f"Start-up, evaluation and saving add {overhead:.1f} s (target under {TARGET_OVERHEAD}).")
    sys.exit(worst > TARGET_LOSS or ratio < TARGET_RATIO or overhead >= TARGET_OVERHEAD)


if __name__ == "__main__":
    main()
