"""Translates exceptions whose words have a single cause, such as another library's habits."""

import re

from course_kit.checking.data.observations import Failure
from course_kit.checking.judging.diagnosis import Diagnosis

# What NumPy has in place of a name from torch, TensorFlow or elsewhere.
IN_NUMPY = {
    "dim|dims|dim0|dim1": "`axis=`",
    "keepdim|keep_dims": "`keepdims=`",
    "unbiased|correction": "`ddof=`",
    "diagonal": "`k=`",
    "unsqueeze|expand_dims": "`np.expand_dims`, or an index of None",
    "permute|perm": "`transpose`, with all the axes",
    "cat|concat|concatenate": "`np.concatenate`",
    "masked_fill|masked_fill_|where": "`np.where`",
    "contiguous|detach|numpy|cpu|device": "no need of it",
    "clone": "`copy`",
    "float|double|long|int|bool|to|type|cast": "`astype`",
    "pow": "`**`",
    "rsqrt|sqrt|exp|log|tanh|sin|cos|abs|tril|triu": "functions such as `np.sqrt`, and no such methods",
    "relu|clamp|clamp_min": "`np.maximum` and `np.clip`",
    "softmax|log_softmax|logsumexp|nn": "no softmax of its own",
    "gather": "`np.take_along_axis`",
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
    "Dense|units|use_bias": "`nn.Linear`",
    "LayerNormalization": "`nn.LayerNorm`",
}
_UNKNOWN_NAME = re.compile(
    r"'(numpy\.\w+|Tensor)' object has no attribute '(\w+)'"
    r"|module '(numpy|torch)[\w.]*' has no attribute '(\w+)'"
    r"|()unexpected keyword argument '(\w+)'|()'(\w+)' is an invalid keyword argument"
)

CARET = Diagnosis(
    "caret_for_power",
    "`^` is not a power in Python: it is a bitwise exclusive or. A power is written `**`.",
)

# An id, a pattern for "the student's line\nthe kind: the message", and the cause.
CAUSES = [
    (
        "changed_parameters",
        r"^\nTypeError: .*(positional argument|keyword argument)",
        "Your parameters are not the starter's. Keep their names, order and defaults.",
    ),
    (
        "removed_from_numpy",
        r"was removed in the NumPy 2|'numpy' has no attribute '(float|int|product|cumproduct|"
        r"alltrue|sometrue|row_stack|in1d|trapz|math|bool8|object)'",
        "That name was removed from NumPy, though older tutorials still use it. The usual ones are "
        "now `np.inf`, `np.nan`, `np.prod`, and Python's own `float` and `int`.",
    ),
    (
        "size_called",
        r"\.size\(.*\n.*'int' object is not callable",
        "`x.size(0)` is torch's. An array's sizes are in `.shape`; its `.size` is one number, the "
        "count of all its entries.",
    ),
    (
        "shape_called",
        r"\.(shape|ndim|m?T)\(.*\n.*object is not callable|\.size\[.*\n.*not subscriptable",
        "`.shape` and `.T` are values, not methods, so they take no `()`. One size is `x.shape[0]`.",
    ),
    (
        "transpose_of_two_axes",
        r"transpose\((\w+, *)?-?\d, *-?\d\).*\n.*axes don't match array",
        "You call `transpose` with two axes, as in torch. NumPy's wants the new order of all the "
        "axes; it is `swapaxes` that exchanges two.",
    ),
    (
        "transpose_of_all_axes",
        r"transpose\(\) (received an invalid combination|takes|missing)",
        "You call `transpose` as in NumPy. torch's exchanges exactly two axes; it is `permute` "
        "that takes the new order of all of them.",
    ),
    (
        "view_for_reshape",
        r"\.view\(.*\n.*(view\(\) takes|as a data type|Type must be a sub-type|data type)",
        "You call `view` as in torch. On an array it changes the dtype; `reshape` changes the shape.",
    ),
    (
        "sizes_not_in_a_tuple",
        r"(zeros|ones|empty|full)\([^(].*\n.*(as a data type|multiple values|given by name)",
        "You give the sizes one by one, as torch allows. NumPy wants them together in one tuple.",
    ),
    (
        "arrays_not_in_a_list",
        r"(concatenate|stack|cat)\([^(\[].*\n.*(multiple values|given by name|scalar|positional|invalid comb)",
        "The arrays to be joined go together in one list. The second argument is the axis.",
    ),
    (
        "repeat_as_in_torch",
        r"\.repeat\(.*\n.*repeat\(\) takes",
        "You call `repeat` as in torch, with a count for each axis. NumPy's takes one count and "
        "the axis.",
    ),
    (
        "max_gives_two",
        r"torch\.return_types\.(max|min|sort|topk)",
        "With a `dim`, torch's `max` returns two things, the values and their indices, where "
        "NumPy's returns the values.",
    ),
    (
        "torch_on_an_array",
        r"must be Tensor, not numpy|received an invalid combination.*\(numpy\.nd|name '(torch|tf|F)' is not",
        "You use another library's function on a NumPy array. This exercise works in NumPy alone.",
    ),
    (
        "torch_on_a_number",
        r"must be Tensor, not (int|float)",
        "torch's functions want a tensor, and that is a plain Python number. `** 0.5` and the "
        "`math` module work on those.",
    ),
    (
        "numpy_on_a_tensor",
        r"Can't call numpy\(\) on Tensor|name 'np' is not defined",
        "You use NumPy on a tensor. NumPy cannot record gradients, so use torch's own function.",
    ),
    (
        "math_on_an_array",
        r"math\.\w+\(.*\n.*(only (length-1|size-1|0-dimensional) arrays|only one element tensors)",
        "The `math` module works on one number at a time. NumPy's function of the same name takes "
        "a whole array.",
    ),
    (
        "array_as_a_condition",
        r"truth value of an array|Boolean value of Tensor",
        "`if`, `and`, `or`, `not`, `a < b < c` and Python's own `max` need a single True or False, "
        "and are given a whole array. Entry by entry, use `&`, `|`, `~`, `np.where` or "
        "`np.maximum`; for a default, ask `is None`.",
    ),
    (
        "float_size",
        r"'(numpy\.)?float\d*' object cannot be interpreted as an integer|slice indices must be "
        r"integers|tuple of ints.*float|must be (tuple of )?ints?,.*float",
        "A size is a float, which is what `/` gives even when it divides exactly.",
    ),
    (
        "float_index",
        r"arrays used as indices must be of integer|indices.* must be an integer array|"
        r"Expected tensor for argument #1 'indices'|tensors used as indices must be",
        "You index with an array of floats. An index must hold whole numbers or booleans.",
    ),
    (
        CARET.id,
        r"'bitwise_xor'|for \^:|bitwise_xor_cpu|\"bitwise_xor",
        CARET.message,
    ),
    (
        "floats_into_integers",
        r"Cannot cast ufunc '\w+' output from dtype\('float",
        "You write floats in place into an array of whole numbers or booleans, which cannot hold "
        "them.",
    ),
    (
        "not_boolean",
        r"ufunc 'invert' not supported|masked_fill_? only supports boolean|mask must be boolean|"
        r"where expected condition to be a boolean",
        "Your mask holds numbers, where booleans are needed. `np.ones` and `torch.ones` make floats.",
    ),
    (
        "results_not_unpacked",
        r"'tuple' object has no attribute '(shape|reshape|swapaxes|transpose|m?T|ndim|sum|mean)'",
        "You use a pair of results as if it were one array. Does the function that you called "
        "return the weights too?",
    ),
    (
        "list_for_array_inside",
        r"'list' object has no attribute '(shape|reshape|swapaxes|transpose|m?T|size|tolist|argmax)'",
        "You use a Python list as if it were an array. A list has no shape and none of its methods.",
    ),
    (
        "dict_by_attribute",
        r"'dict' object has no attribute '(?!append|add|most_common)",
        "You read a dict with a dot. Its entries are looked up by name, in square brackets.",
    ),
    (
        "list_as_key",
        r"unhashable type: '(list|numpy\.ndarray)'",
        "A list cannot be a key of a dict or a member of a set. A tuple can.",
    ),
    (
        "javas_length",
        r"'(list|str|bytes|numpy\.ndarray)' object has no attribute '(length|len|push|add)'",
        "That is another language's spelling. Python has `len(items)` and `items.append(...)`.",
    ),
    (
        "no_super_init",
        r"before Module\.__init__\(\) call",
        "`nn.Module` must set itself up before a layer is stored: call its `__init__` first.",
    ),
    (
        "no_forward",
        r"^\n.*is missing the required \"forward\"",
        "Your module has no method called `forward`. That is the one that torch calls.",
    ),
    (
        "layer_not_called",
        r"must be Tensor, not (Linear|ReLU|Dropout|LayerNorm|Softmax)|operand type\(s\).*'(Linear|ReLU|Dropout|LayerNorm|Embedding)'"
        r"|'Embedding' object is not subscriptable",
        "A layer stands where its output is meant. Make it once in `__init__`, then call it.",
    ),
    (
        "in_place_under_autograd",
        r"modified by an inplace operation",
        "You overwrite a tensor that the backward pass still needs. `x += y` writes into `x`, "
        "where `x = x + y` makes a new one.",
    ),
    (
        "update_is_recorded",
        r"leaf Variable that requires grad is being used in an in-place",
        "You update the weights while autograd is recording. The update is no part of the loss.",
    ),
    (
        "cut_from_autograd",
        r"does not require grad and does not have a grad_fn",
        "Autograd has no record of the loss. The weights must be marked as needing a gradient, and "
        "a tensor that is made under `no_grad`, as by `w = w - ...`, is no longer marked, where one "
        "changed in place is.",
    ),
    (
        "parameter_shape",
        r"Check the sizes that you give that layer",
        "One of your parameters has another shape than the statement gives.",
    ),
    (
        "parameter_name",
        r"Use the attribute names of the statement",
        "Your module's parameters are not where the statement puts them.",
    ),
]


def translated(failure: Failure, tensors: bool) -> Diagnosis | None:
    text = f"{failure.line or '?' * bool(failure.number)}\n{failure.kind}: {failure.message}"
    for id, pattern, cause in CAUSES:
        if re.search(pattern, text):
            return Diagnosis(id, cause)
    if found := _UNKNOWN_NAME.search(failure.message):
        owner, name = [part for part in found.groups() if part is not None]
        is_torch = owner in ("Tensor", "torch") if owner else tensors
        return _other_library(name, is_torch, failure.line)
    return None


def _other_library(name: str, is_torch: bool, line: str) -> Diagnosis | None:
    table = IN_TORCH if is_torch else IN_NUMPY
    # An error names only the first of a line's foreign keywords.
    names = dict.fromkeys([name, *re.findall(r"[(,] *(dim|keepdim) *=", "" if is_torch else line)])
    known = {n: ours for n in names for theirs, ours in table.items() if re.fullmatch(theirs, n)}
    if name not in known:
        return None
    if re.search(r"\.dim\(", line) and name == "dim":
        known[name] = "`.ndim`"
    library = "torch" if is_torch else "NumPy"
    return Diagnosis(
        "numpy_spelling" if is_torch else "torch_spelling",
        f"You use another library's spelling on {'a tensor' if is_torch else 'a NumPy array'}.",
        detail=" ".join(f"For `{n}`, {library} has {ours}." for n, ours in known.items()),
    )
