"""Makes a case's arguments from their stored form."""

from typing import Any

import numpy as np

from course_kit.checking.data.keys import Call
from course_kit.checking.data.plain import unpack


def arguments(call: Call | None, tensors: bool = False) -> tuple[list[Any], dict[str, Any]]:
    """Fresh arguments for one call."""
    if call is None:
        return [], {}
    args = [unpack(value, make=True) for value in call.args]
    kwargs = {name: unpack(value, make=True) for name, value in call.kwargs.items()}
    return (as_tensors(args), as_tensors(kwargs)) if tensors else (args, kwargs)


def as_tensors(thing: Any) -> Any:
    if isinstance(thing, np.ndarray):
        import torch

        tensor = torch.from_numpy(thing)
        return tensor.float() if tensor.is_floating_point() else tensor
    if isinstance(thing, list | tuple):
        return type(thing)(as_tensors(item) for item in thing)
    if isinstance(thing, dict):
        return {name: as_tensors(item) for name, item in thing.items()}
    return thing
