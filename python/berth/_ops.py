"""Running single ops."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from berth._calls import run
from berth._library import Attribute, Handle, fetch, lib, to_bytes
from berth._models import Input
from berth._tensors import dtype_number, find_device, to_tensor


def _attribute(name: str, value: Any) -> Attribute:
    key = to_bytes(name)
    if name == "dtype":
        return Attribute(key, Attribute.DTYPE, integer=dtype_number(np.dtype(value)))
    if isinstance(value, str):
        return Attribute(key, Attribute.STRING, string=to_bytes(value))
    if isinstance(value, bool | np.bool_):
        return Attribute(key, Attribute.BOOL, integer=bool(value))
    if isinstance(value, float | np.floating):
        return Attribute(key, Attribute.FLOAT, real=value)
    if isinstance(value, Sequence | np.ndarray):
        ints = (ctypes.c_int64 * len(value))(*map(_int64, value))
        return Attribute(key, Attribute.INTS, ints=ints, int_count=len(ints))
    return Attribute(key, Attribute.INT, integer=_int64(value))


def _int64(value: Any) -> int:
    """Raises where ctypes would wrap around."""
    return int(np.int64(operator.index(value)))


def run_op(
    name: str, /, *inputs: Input, device: str = "cpu:0", output_count: int = 1, **attributes: Any
) -> tuple[NDArray[Any], ...]:
    """Runs one StableHLO or CHLO op, such as "add" or "dot_general". The device compiles it once for each shape."""
    given = [_attribute(key, value) for key, value in attributes.items()]
    listed = (Attribute * len(given))(*given)
    op = Handle(
        fetch(lib.berth_op_create, find_device(device), to_bytes(name), listed, len(given)), lib.berth_op_destroy
    )
    tensors = [to_tensor(value, None) for value in inputs]
    return tuple(result.numpy() for result in run(lib.berth_op_run, op, tensors, output_count, None))
