"""The parts of DLPack that jaxlib does only for its own platforms."""

import ctypes
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from berth._host_functions import capsule_address, capsule_name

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
# A versioned capsule has this many bytes in front of its tensor.
_VERSIONED_HEADER_SIZE = 32


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def _tensor_in(capsule: object) -> _Tensor:
    is_versioned = capsule_name(capsule) == b"dltensor_versioned"
    return _Tensor.from_address(capsule_address(capsule) + (_VERSIONED_HEADER_SIZE if is_versioned else 0))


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
        _tensor_in(capsule).type_code = type_code
    return capsule


def take(capsule: object, copy: bool | None, make_view: Callable[[], jax.Array]) -> jax.Array:
    """Applies `copy` to `make_view`, which shares the capsule's memory if it can and otherwise copies it."""
    tensor = _tensor_in(capsule)
    address = tensor.data + tensor.byte_offset
    array = make_view()
    is_shared = array.size == 0 or array.unsafe_buffer_pointer() == address
    if copy is False and not is_shared:
        raise ValueError(
            "importing this array requires a copy, and copy=False: Berth shares only memory that is row-major\n"
            "  advice: Pass copy=None."
        )
    return array.copy() if copy and is_shared else array
