"""Gives the plugin the functions that programs call: Python callbacks and FFI handlers."""

import ctypes
import functools
import itertools
import traceback
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import jax
import jaxlib
import numpy as np
from numpy.typing import NDArray

from berth._capsules import capsule_address
from berth._paths import plugin_path

CALLBACK_TARGET = "berth.python_callback"

_Addresses = ctypes.POINTER(ctypes.c_void_p)
_SetFailure = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
_Dispatcher = ctypes.CFUNCTYPE(None, ctypes.c_int64, _Addresses, _Addresses, _SetFailure, ctypes.c_void_p)


class Callback:
    """A Python function that programs reach by `id`, for as long as their executables hold this object."""

    _ids = itertools.count()
    by_id: ClassVar[weakref.WeakValueDictionary[int, "Callback"]] = weakref.WeakValueDictionary()

    def __init__(
        self,
        function: Callable[..., Sequence[Any]],
        operands: Sequence[jax.core.ShapedArray],
        results: Sequence[jax.core.ShapedArray],
    ) -> None:
        self._function = function
        self._operands = operands
        self._results = results
        self.id = next(Callback._ids)
        Callback.by_id[self.id] = self

    def __call__(self, operand_addresses: Sequence[int], result_addresses: Sequence[int]) -> None:
        # Copies, because the function may keep its arguments and the program goes on to reuse their memory.
        arguments = [np.empty(operand.shape, operand.dtype) for operand in self._operands]
        for i, argument in enumerate(arguments):
            ctypes.memmove(argument.ctypes.data, operand_addresses[i], argument.nbytes)
        values = self._function(*arguments)
        if len(values) != len(self._results):
            raise RuntimeError(f"the callback must return {len(self._results)} arrays, got {len(values)}")
        for i, value in enumerate(values):
            array = _as_result(value, self._results[i], i)
            ctypes.memmove(result_addresses[i], array.ctypes.data, array.nbytes)


def _as_result(value: object, declared: jax.core.ShapedArray, position: int) -> NDArray[Any]:
    array = np.asarray(value)
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    # Programs match these errors by their first words, which are therefore those of JAX's other platforms.
    if array.shape != declared.shape:
        raise RuntimeError(f"Incorrect output shape for result {position}: {array.shape} is not {declared.shape}")
    if dtype != declared.dtype:
        raise RuntimeError(f"Incorrect output dtype for result {position}: {dtype} is not {declared.dtype}")
    array = np.asarray(array, dtype, order="C")
    # NumPy ignores the spare bits of a narrow element, whereas Berth's kernels count on their being zero.
    bits = jax.dtypes.itemsize_bits(dtype) if dtype.kind == "V" and dtype != jax.dtypes.float0 else 8
    return np.asarray(array.view(np.uint8) & (1 << bits) - 1) if bits < 8 else array


def _dispatch(
    callback_id: int,
    operands: Sequence[int],
    results: Sequence[int],
    set_failure: Callable[[int, bytes], None],
    failure: int,
) -> None:
    try:
        Callback.by_id[callback_id](operands, results)
    except BaseException:
        set_failure(failure, traceback.format_exc().rstrip().encode(errors="replace"))


# The plugin keeps a pointer to this for as long as the process lives.
_dispatcher = _Dispatcher(_dispatch)


@functools.cache
def _plugin() -> ctypes.CDLL:
    return ctypes.CDLL(str(plugin_path()))


def _register(entry_point: str, name: str, function: object) -> None:
    register = _plugin()[entry_point]
    register.restype = ctypes.c_bool
    if not register(name.encode(), function):
        raise MemoryError(f"cannot register the host function {name}")


def register_callbacks() -> None:
    _register("BerthRegisterCallbacks", CALLBACK_TARGET, _dispatcher)


def _is_in_jaxlib(address: ctypes.c_void_p) -> bool:
    # Dl_info: the library's path, then three fields that are not needed.
    information = (ctypes.c_char_p * 4)()
    ctypes.pythonapi.dladdr(address, information)
    return (information[0] or b"").startswith(bytes(Path(jaxlib.__file__).parent) + b"/")


def register_ffi_handler(name: str, handler: object) -> None:
    """`handler` is a capsule, or a dictionary with one for each stage. XLA's own kernels are left to XLA."""
    address = ctypes.c_void_p(capsule_address(handler["execute"] if isinstance(handler, dict) else handler))
    if not _is_in_jaxlib(address):
        _register("BerthRegisterFfiHandler", name, address)
