"""The C API, as include/berth/berth.h declares it. A call releases the GIL."""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from typing import Any, NoReturn

from berth._paths import library_path

# In the order of berth_code.
_CODES = (
    "OK",
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "DATA_LOSS",
    "UNIMPLEMENTED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "SYSTEM",
    "INTERNAL",
    "CANCELLED",
)


class Error(RuntimeError):
    """`summary` says what failed and `advice` what to do next. `code` is a word such as "NOT_FOUND" or "CANCELLED"."""

    def __init__(self, code: str, summary: str, advice: str) -> None:
        super().__init__(code, summary, advice)
        self.code = code
        self.summary = summary
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.summary}\n  advice: {self.advice}"


class ContextOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("thread_count", c_int32), ("cpu_device_count", c_int32))


class ModelOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("signature", c_char_p),
        ("log_folder", c_char_p),
        ("flush_subnormals", c_bool),
        ("follows_placement", c_bool),
    )


class Spec(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("dtype", c_int), ("rank", c_int32), ("shape", POINTER(c_int64)))


class Attribute(ctypes.Structure):
    BOOL, INT, DTYPE, FLOAT, STRING, INTS = range(1, 7)

    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("integer", c_int64),
        ("real", c_double),
        ("string", c_char_p),
        ("ints", POINTER(c_int64)),
        ("int_count", c_size_t),
    )


_HANDLE = c_void_p
_RESULT = POINTER(c_void_p)
_ERROR = c_void_p
_RUN = (_ERROR, _HANDLE, POINTER(_HANDLE), c_size_t, POINTER(_HANDLE), c_size_t, _HANDLE)

# The type of each function's result, then those of its parameters.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "error_code": (c_int, _ERROR),
    "error_summary": (c_char_p, _ERROR),
    "error_advice": (c_char_p, _ERROR),
    "error_destroy": (None, _ERROR),
    "context_create": (_ERROR, POINTER(ContextOptions), _RESULT),
    "context_device_count": (c_size_t, _HANDLE),
    "context_device": (_HANDLE, _HANDLE, c_size_t),
    "context_find_device": (_ERROR, _HANDLE, c_char_p, _RESULT),
    "device_name": (c_char_p, _HANDLE),
    "device_shares_host_memory": (c_bool, _HANDLE),
    "dtype_name": (c_char_p, c_int),
    "tensor_create": (_ERROR, _HANDLE, c_int, POINTER(c_int64), c_int32, c_void_p, c_size_t, _RESULT),
    "tensor_copy": (_ERROR, _HANDLE, _HANDLE, _RESULT),
    "tensor_destroy": (None, _HANDLE),
    "tensor_device": (_HANDLE, _HANDLE),
    "tensor_dtype": (c_int, _HANDLE),
    "tensor_rank": (c_int32, _HANDLE),
    "tensor_shape": (POINTER(c_int64), _HANDLE),
    "tensor_data": (_ERROR, _HANDLE, _RESULT),
    "tensor_from_dlpack": (_ERROR, _HANDLE, c_void_p, _RESULT),
    "tensor_from_unversioned_dlpack": (_ERROR, _HANDLE, c_void_p, _RESULT),
    "cancellation_create": (_ERROR, _RESULT),
    "cancellation_destroy": (None, _HANDLE),
    "cancellation_cancel": (None, _HANDLE),
    "cancel_on_interrupt": (None, _HANDLE),
    "model_load": (_ERROR, _HANDLE, c_char_p, POINTER(ModelOptions), _RESULT),
    "model_destroy": (None, _HANDLE),
    "model_device": (_HANDLE, _HANDLE),
    "model_warning_count": (c_size_t, _HANDLE),
    "model_warning": (_ERROR, _HANDLE, c_size_t),
    "model_signature_count": (c_size_t, _HANDLE),
    "model_signature": (_HANDLE, _HANDLE, c_size_t),
    "model_find_signature": (_ERROR, _HANDLE, c_char_p, _RESULT),
    "signature_name": (c_char_p, _HANDLE),
    "signature_input_count": (c_size_t, _HANDLE),
    "signature_output_count": (c_size_t, _HANDLE),
    "signature_input": (POINTER(Spec), _HANDLE, c_size_t),
    "signature_output": (POINTER(Spec), _HANDLE, c_size_t),
    "signature_run": _RUN,
    "op_create": (_ERROR, _HANDLE, c_char_p, POINTER(Attribute), c_size_t, _RESULT),
    "op_destroy": (None, _HANDLE),
    "op_run": _RUN,
}

lib = ctypes.CDLL(str(library_path()))
for _name, (_result, *_parameters) in _PROTOTYPES.items():
    _function = getattr(lib, f"berth_{_name}")
    _function.restype = _result
    _function.argtypes = _parameters


def to_text(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def to_bytes(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a null character")
    return encoded


def read_error(error: int) -> Error:
    code = _CODES[lib.berth_error_code(error)]
    return Error(code, to_text(lib.berth_error_summary(error)), to_text(lib.berth_error_advice(error)))


def check(error: int | None) -> None:
    if error is not None:
        exception = read_error(error)
        lib.berth_error_destroy(error)
        raise exception


def fetch(function: Any, *arguments: object) -> int:
    """Calls a function that can fail, and returns the pointer that it writes to its last parameter."""
    result = c_void_p()
    check(function(*arguments, result))
    return result.value or 0


class Handle:
    """Owns a handle, and stands for it in calls."""

    __slots__ = ("_as_parameter_", "_destroy")

    def __init__(self, pointer: int, destroy: Any) -> None:
        self._as_parameter_ = c_void_p(pointer)
        # Kept here because the module's globals may be gone when the interpreter exits.
        self._destroy = destroy

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)

    def __reduce__(self) -> NoReturn:
        raise TypeError("Berth's objects cannot be pickled or deep-copied\n  advice: Load the model in each process.")
