"""Exports arrays through DLPack, which jaxlib does only for its own platforms."""

import ctypes
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from berth._host_functions import capsule_address

# NumPy does not export these types. They go through it as unsigned integers, and are relabelled afterwards.
_TYPE_CODES = {
    "bfloat16": 4,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
# Where the type code lies in a DLManagedTensor, and in a DLManagedTensorVersioned.
_TYPE_CODE_OFFSET = 20
_VERSIONED_TYPE_CODE_OFFSET = 52


class _NotReadOnly:
    """The same memory without NumPy's flag, which DLPack before 1.0 cannot express."""

    def __init__(self, view: NDArray[Any]) -> None:
        self._view = view
        self.__array_interface__ = view.__array_interface__ | {"data": (view.ctypes.data, False)}


def export(
    array: jax.Array,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """`array.__dlpack__`. The consumer shares the array's memory, which stays valid even if the array is deleted."""
    view = np.asarray(array)
    type_code = _TYPE_CODES.get(view.dtype.name)
    if type_code is not None:
        view = view.view(f"u{view.itemsize}")
    is_versioned = max_version is not None and max_version >= (1, 0)
    if not is_versioned:
        view = np.asarray(_NotReadOnly(view))
    # NumPy before 2.1 has none of these options.
    options: dict[str, Any] = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
    capsule = view.__dlpack__(stream=stream, **{name: value for name, value in options.items() if value is not None})
    if type_code is not None:
        offset = _VERSIONED_TYPE_CODE_OFFSET if is_versioned else _TYPE_CODE_OFFSET
        ctypes.c_uint8.from_address(capsule_address(capsule) + offset).value = type_code
    return capsule
