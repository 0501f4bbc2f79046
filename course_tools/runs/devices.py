"""Choosing between the CPU and a GPU. A model this small is often faster on the CPU."""

import time

import torch

from course_lib.errors import CourseError
from course_lib.training.corpus import Corpus
from course_lib.training.loop import batches, train_steps
from course_lib.training.recipe import Recipe


def available() -> list[str]:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if gpus and torch.cuda.is_available():
        return ["cpu", "cuda", *gpus]
    return ["cpu", "mps"] if torch.backends.mps.is_available() else ["cpu"]


def choose(name: str, recipe: Recipe, corpus: Corpus) -> str:
    """The named device; for "auto", whichever takes a step of this very recipe sooner."""
    names = available()
    if name in names:
        return name
    if name != "auto":
        raise CourseError(f"There is no device {name!r} here: use auto, {', '.join(names)}.")
    if len(names) == 1:
        return "cpu"
    return min(names[:2], key=lambda device: step_seconds(device, recipe, corpus))


def step_seconds(device: str, recipe: Recipe, corpus: Corpus) -> float:
    """The fastest of a few steps on a throwaway model. The first always pays for warming up."""
    times = []
    try:
        model = recipe.model(corpus.tokenizer.vocab_size).to(device)
        data = batches(corpus.train.to(device), recipe.batch_size, recipe.context)
        began = time.perf_counter()
        for _ in train_steps(model, recipe.optimizer(model), data, steps=4):
            times.append(time.perf_counter() - began)
            began += times[-1]
    except RuntimeError:  # the device is out of memory, or lacks an operation
        return float("inf")
    return min(times)
