"""Translates the error that one library's name gives in another."""

import re

from course_kit.checking.data.observations import Failure
from course_kit.checking.judging.diagnosis import Diagnosis

# What NumPy has in place of a name from torch, TensorFlow or elsewhere.
IN_NUMPY = {
    "dim|dims": "`axis=`",
    "dim0|dim1|dim2": "`axis1=` and `axis2=`",
    "keepdim|keep_dims": "`keepdims=`",
    "unbiased|correction": "`ddof=`",
    "diagonal": "`k=`",
    "unsqueeze|expand_dims": "`np.expand_dims`, or an index of None",
    "permute": "`transpose`, with all the axes",
    "perm": "`axes=`",
    "cat|concat|concatenate": "`np.concatenate`",
    "masked_fill|masked_fill_|where": "`np.where`",
    "contiguous|detach|numpy|cpu|device": "no need of it",
    "clone": "`copy`",
    "float|double|long|int|bool|to|type|cast": "`astype`",
    "pow": "`**`",
    "sqrt|exp|log|tanh|sin|cos|abs|tril|triu|square": "a function, and no method",
    "rsqrt": "only `np.sqrt`",
    "relu|clamp|clamp_min": "`np.maximum` and `np.clip`",
    "softmax|log_softmax|logsumexp": "no softmax of its own",
    "nn": "no module of layers",
    "gather": "`table[ids]` for whole rows, and `np.take_along_axis` for single entries",
    "repeat_interleave": "`np.repeat`",
    "expand|expand_as": "`np.broadcast_to`",
    "chunk|split|unbind": "`np.split`",
    "matmul|mm|bmm": "`@`",
    "t|transpose_b": "`.mT`",
    "numel": "`size`",
    "get_shape": "`shape`",
    "topk": "`np.argsort`",
    "descending|reverse": "no such switch: it sorts upwards",
    "flip": "`np.flip`",
    "range": "`np.arange`",
    "unflatten|view_as": "`reshape`",
    r"reduce_\w+": "`sum`, `mean` and `max`",
}
IN_TORCH = {
    "astype": "`to`",
    "copy": "`clone`",
    "expand_dims|newaxis": "`unsqueeze`, or an index of None",
    "array": "`torch.tensor`",
    "k": "`diagonal`",
    "axes": "`permute`",
    "take_along_axis": "`gather`",
    "power": "`**`",
    "Dense": "`nn.Linear`",
    "units": "`out_features=`",
    "activation": "a call of its own, such as `F.relu`",
    "use_bias": "`bias=`",
    "LayerNormalization": "`nn.LayerNorm`",
}
_UNKNOWN_NAME = re.compile(
    r"'(numpy\.\w+|Tensor)' object has no attribute '(\w+)'"
    r"|module '(numpy|torch)[\w.]*' has no attribute '(\w+)'"
    r"|()unexpected keyword argument '(\w+)'|()'(\w+)' is an invalid keyword argument"
)


def other_library(failure: Failure, tensors: bool) -> Diagnosis | None:
    """`tensors` says whether the exercise is in torch."""
    foreign = "tf|jnp|keras" if tensors else "tf|jnp|keras|torch|F|nn"
    if re.fullmatch(f"name '({foreign})' is not defined", failure.message):
        library = "torch" if tensors else "NumPy"
        return Diagnosis("other_library", f"That is another library. This exercise uses {library}.")
    found = _UNKNOWN_NAME.search(failure.message)
    if found is None or "for sort()" in failure.message:  # that one is Python's own
        return None
    owner, name = [part for part in found.groups() if part is not None]
    is_torch = owner in ("Tensor", "torch") if owner else tensors
    table, library = (IN_TORCH, "torch") if is_torch else (IN_NUMPY, "NumPy")
    # An error names only the first of a line's foreign keywords.
    others = [] if is_torch else re.findall(r"[(,] *(dim|keepdim) *=", failure.line)
    known = {
        n: table[theirs] for n in [name, *others] for theirs in table if re.fullmatch(theirs, n)
    }
    if name not in known:
        return None
    if owner and name == "dim":
        known[name] = "`.ndim`"
    return Diagnosis(
        "numpy_spelling" if is_torch else "torch_spelling",
        f"You use a name from another library, which {library} does not know.",
        detail=" ".join(f"For `{n}`, {library} has {ours}." for n, ours in known.items()),
    )
