"""Translates exceptions whose words have a single cause."""

import re

from course_kit.checking.data.observations import Failure
from course_kit.checking.judging.diagnosis import Diagnosis
from course_kit.checking.judging.spellings import other_library

_TOO_MANY_AXES = (
    r"= *\w+\.(shape|size\(\))\n.*not enough values to unpack|too many (indices|subscripts)|"
    r"out of bounds for array of dimension|Dimension out of range|invalid index to scalar|"
    r"'numpy\.float64' object is not iterable|"
    r"\.shape\[-?\d\].*\n.*tuple index out of range"
)
_TOO_FEW_AXES = (
    r"= *\w+\.(shape|size\(\))\n.*too many values to unpack|more dimensions than subscripts"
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
        r"was removed in the NumPy 2|mode of fromstring is removed|'numpy' has no attribute "
        r"'(float|int|product|cumproduct|alltrue|sometrue|row_stack|in1d|trapz|math|bool8|object)'",
        "That was removed from NumPy, though older tutorials still use it. The usual replacements "
        "are `np.inf`, `np.nan`, `np.prod`, `np.frombuffer`, and Python's own `float` and `int`.",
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
        "`.shape` and `.T` are not methods, so they take no `()`. One size is `x.shape[0]`.",
    ),
    (
        "transpose_of_two_axes",
        r"transpose\(([a-zA-Z]\w*, *)?-?\d, *-?\d\).*\n.*axes don't match array",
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
        "You call `view` as in torch. On an array it changes the dtype; `reshape` is the one.",
    ),
    (
        "sizes_not_in_a_tuple",
        r"(zeros|ones|empty|full)\([^(].*\n.*(as a data type|multiple values|given by name)",
        "You give the sizes one by one, as torch allows. NumPy wants them together in one tuple.",
    ),
    (
        "arrays_not_in_a_list",
        r"(concatenate|stack|cat)\([^(\[].*\n.*"
        r"(multiple values|given by name|scalar|positional|invalid comb)",
        "The arrays to be joined go together in one list. The second argument is the axis.",
    ),
    (
        "repeat_as_in_torch",
        r"\.repeat\(.*\n.*repeat\(\) takes",
        "You call `repeat` as in torch, with a count for each axis. NumPy's takes one count and "
        "the axis.",
    ),
    (
        "flatten_as_in_torch",
        r"\.flatten\(.*\n.*(order must be str|flatten\(\) takes|_dim')",
        "You give `flatten` an axis, as in torch. NumPy's flattens all of them; `reshape` can join "
        "just some.",
    ),
    (
        "max_gives_two",
        r"torch\.return_types\.(max|min|sort|topk)",
        "With a `dim`, torch's `max` returns two things, the values and their indices, where "
        "NumPy's returns the values.",
    ),
    (
        "torch_on_an_array",
        r"must be Tensor, not numpy|received an invalid combination.*\(numpy\.nd|"
        r"expected Tensor as element.*numpy",
        "You give a NumPy array to one of torch's functions, which takes only tensors.",
    ),
    (
        "array_called",
        r"'(numpy\.ndarray|Tensor|Parameter)' object is not callable",
        "You call an array as if it were a function or a layer. It is indexed with square "
        "brackets, and multiplied with `*` or `@`.",
    ),
    (
        "layers_in_a_list",
        r"Sequential\(.*\n.*(list|generator) is not a Module subclass",
        "You give `nn.Sequential` one list, as in Keras. It takes each layer as an argument of its "
        "own; `nn.ModuleList` takes a list.",
    ),
    (
        "layers_not_in_a_list",
        r"ModuleList\.__init__\(\) takes",
        "You give `nn.ModuleList` the layers one by one, as for `nn.Sequential`. It takes a list.",
    ),
    (
        "layer_in_a_tuple",
        r"self\.\w+\(.*\n.*'tuple' object is not callable",
        "What you call there is a tuple. A comma after a layer in `__init__` makes one.",
    ),
    (
        "stray_comma",
        r"unsupported operand type\(s\) for [-+/]: '(int|float)' and 'tuple'|"
        r'can only concatenate tuple \(not "(int|float)"',
        "One of your numbers is a tuple. A comma makes one, as at the end of a line or in 1,024.",
    ),
    (
        "bare_function",
        r"name '(floor|ceil|prod|sqrt|exp|log|log2|sin|cos|tanh|pi|inf)' is not defined",
        "That name is not built into Python. It is in `math` and in NumPy, as in `np.sqrt`.",
    ),
    (
        "missing_key",
        r"\] *[-+]= .*\nKeyError",
        "You add to an entry that the dict does not have yet. A plain dict does not start it at 0.",
    ),
    (
        "text_and_bytes",
        r"expected str instance, bytes|expected a bytes-like object, str|can't concat str to "
        r"bytes|can only concatenate str \(not \"bytes|string argument without an encoding|"
        r"'str' object has no attribute 'decode'|'bytes' object has no attribute 'encode'",
        'You mix text and bytes. `""` is text and `b""` is bytes; `encode` and `decode` convert.',
    ),
    (
        "not_a_byte",
        r"bytes? must be in range\(0, 256\)",
        "You take an id above 255 for a byte. A merged token stands for two others, and each of "
        "those may be a merged token too.",
    ),
    (
        "torch_on_a_number",
        r"must be Tensor, not (int|float)",
        "That function of torch's wants a tensor, and is given a plain Python number. NumPy's "
        "would take one.",
    ),
    (
        "numpy_on_a_tensor",
        r"Can't call numpy\(\) on Tensor|"
        r"received an invalid combination.*keepdims=bool, out=NoneType",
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
        "A whole array is used as a single True or False, as `if`, `and`, `not`, `a < b < c`, "
        "`in` and Python's own `max` all do. Entry by entry, there are `&`, `|` and `~` (with "
        "each comparison in brackets), `np.where` and `np.maximum`; for a default, ask `is None`.",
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
        "Your mask holds numbers, where booleans are needed. Note that `ones` makes floats.",
    ),
    (
        "results_not_unpacked",
        r"'tuple' object has no attribute '(shape|reshape|swapaxes|transpose|m?T|ndim|sum|mean)'",
        "You use a pair of results as if it were one array. Does the function that you called "
        "return the weights too?",
    ),
    (
        "list_for_array_inside",
        r"'list' object has no attribute "
        r"'(shape|reshape|swapaxes|transpose|m?T|size|tolist|argmax)'",
        "You use a Python list as if it were an array. It has no shape, and no array methods.",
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
        "three_inputs",
        r"self\.attention\((\w+), *\1, *\1\b.*\n(TypeError|AttributeError)",
        "You give attention its input three times, as torch's own layer wants. Ours takes it once.",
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
        r"must be Tensor, not (Linear|ReLU|Dropout|LayerNorm|Softmax)|"
        r"operand type\(s\).*'(Linear|ReLU|Dropout|LayerNorm|Embedding)'"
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
        "a tensor that is made under `no_grad`, as by `w = w - ...`, is no longer marked. One "
        "changed in place still is.",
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
    return other_library(failure, tensors)


def miscounted_axes(failure: Failure) -> Diagnosis | None:
    """For an error that no case escapes, where `limited_axes` has nothing to compare."""
    text = f"{failure.line}\n{failure.message}"
    if re.search(_TOO_MANY_AXES, text):
        return Diagnosis("too_many_axes", "You take an array to have more axes than it has.")
    if re.search(_TOO_FEW_AXES, text):
        return Diagnosis("too_few_axes", "You take an array to have fewer axes than it has.")
    return None
