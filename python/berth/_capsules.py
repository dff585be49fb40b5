"""Python's side of DLPack: the capsules that libraries pass to each other."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

VERSIONED = b"dltensor_versioned"
# A capsule keeps a pointer to its name, so these must live for ever.
_USED_NAMES = {b"dltensor": b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}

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
_USER_DEFINED = 2  # What numpy.dtype.isbuiltin says of them.

capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)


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


class _VersionedTensor(ctypes.Structure):
    IS_READ_ONLY = 1

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def capsule_address(capsule: object) -> int:
    return int(_capsule_pointer(capsule, capsule_name(capsule)))


def tensor_in(capsule: object) -> _Tensor:
    offset = _VersionedTensor.tensor.offset if capsule_name(capsule) == VERSIONED else 0
    return _Tensor.from_address(capsule_address(capsule) + offset)


def is_read_only(versioned_address: int) -> bool:
    return bool(_VersionedTensor.from_address(versioned_address).flags & _VersionedTensor.IS_READ_ONLY)


def set_used(capsule: object, name: bytes) -> None:
    """After this, the capsule leaves it to its consumer to call the deleter."""
    _rename_capsule(capsule, _USED_NAMES[name])


class _Memory:
    """What NumPy makes an array of, and keeps for as long as that lives."""

    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__ = interface
        self._owner = owner


def array_at(
    address: int, shape: tuple[int, ...], dtype: np.dtype[Any], read_only: bool, owner: object
) -> NDArray[Any]:
    """A row-major array of the memory at `address`, which `owner` keeps valid."""
    interface = {"version": 3, "data": (address, read_only), "shape": shape, "typestr": f"|V{dtype.itemsize}"}
    return np.asarray(_Memory(interface, owner)).view(dtype)


def as_writable(view: NDArray[Any]) -> NDArray[Any]:
    """A row-major array without its read-only flag, which DLPack before 1.0 cannot express."""
    return view if view.flags.writeable else array_at(view.ctypes.data, view.shape, view.dtype, False, view)


def has_type_code(dtype: np.dtype[Any]) -> bool:
    is_plain_number = dtype.isbuiltin != _USER_DEFINED and dtype.char in "?bhilqBHILQefdFD"
    return is_plain_number or dtype.type.__name__ in _TYPE_CODES


def export(view: NDArray[Any], **options: Any) -> object:
    """`view.__dlpack__`, for the types of ml_dtypes too."""
    type_code = _TYPE_CODES.get(view.dtype.type.__name__)
    if type_code is not None:
        view = view.view(f"u{view.itemsize}")
    # NumPy before 2.1 has few of the options.
    capsule = view.__dlpack__(**{name: value for name, value in options.items() if value is not None})
    if type_code is not None:
        tensor_in(capsule).type_code = type_code
    return capsule
