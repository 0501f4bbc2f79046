"""Every setting of a training run, and the two presets."""

import math
from dataclasses import dataclass

import torch

from course_lib.errors import CourseError
from course_lib.models.nanochat import NanochatConfig
from course_lib.sizes import require_sizes
from course_lib.training.kernels import speed_up
from course_lib.training.model import MiniGPT
from course_lib.training.optimizer import MuonAdam


@dataclass(frozen=True)
class Recipe:
    """The defaults are the quick preset."""

    d_model: int = 96
    n_layers: int = 1
    n_heads: int = 3
    d_ff: int | None = None  # None: 3 * d_model
    context: int = 64
    recent: int = 4  # how many of the latest tokens the embedding sees
    batch_size: int = 16
    steps: int = 220
    muon_lr: float = 0.05
    embedding_lr: float = 0.2
    head_lr: float = 0.02
    weight_decay: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        self.config(vocab_size=1)  # refuses sizes that make no model
        require_sizes(recent=self.recent, batch_size=self.batch_size, steps=self.steps)
        if not 0 <= self.seed < 2**63:
            raise CourseError(f"The seed must be from 0 to 2**63 - 1, not {self.seed}.")
        for name in ("muon_lr", "embedding_lr", "head_lr", "weight_decay"):
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise CourseError(f"{name} must be a finite number, 0 or more, not {value}.")

    def config(self, vocab_size: int) -> NanochatConfig:
        d_ff = 3 * self.d_model if self.d_ff is None else self.d_ff
        return NanochatConfig(
            vocab_size, self.d_model, self.n_layers, self.n_heads, d_ff=d_ff, context=self.context
        )

    def model(self, vocab_size: int) -> MiniGPT:
        """A fresh model on the CPU. The seed alone decides its weights."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            model = MiniGPT(self.config(vocab_size), self.recent)
        speed_up(model)
        return model

    def optimizer(self, model: MiniGPT) -> MuonAdam:
        return MuonAdam(model, self.muon_lr, self.embedding_lr, self.head_lr, self.weight_decay)


PRESETS = {
    "quick": Recipe(),
    "long": Recipe(
        d_model=128,
        n_layers=2,
        n_heads=4,
        batch_size=24,
        steps=1100,
        muon_lr=0.03,
        head_lr=0.01,
        weight_decay=0.05,
    ),
}
