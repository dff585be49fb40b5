"""Devices, and tensors that share their memory with other libraries' arrays."""

import ctypes
import functools
import importlib
import itertools
import operator
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from berth import _capsules
from berth._library import ContextOptions, Error, Handle, fetch, lib, to_bytes, to_text

_DLPACK_VERSION = (1, 1)
_DLPACK_CPU = (1, 0)

# The berth_dtype for each of NumPy's names. They count up from one.
DTYPE_NUMBERS = {
    to_text(name): number
    for number, name in enumerate(itertools.takewhile(bool, map(lib.berth_dtype_name, itertools.count(1))), start=1)
}


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...


@functools.cache
def numpy_dtype(number: int) -> np.dtype[Any]:
    name = to_text(lib.berth_dtype_name(number))
    return np.dtype(name if name in np.sctypeDict else getattr(importlib.import_module("ml_dtypes"), name))


def dtype_number(dtype: np.dtype[Any]) -> int:
    if dtype.name not in DTYPE_NUMBERS:
        raise TypeError(f"Berth has no element type {dtype}\n  advice: Pass numbers or bools.")
    return DTYPE_NUMBERS[dtype.name]


@functools.cache
def context(threads: int | None) -> int:
    """Models that ask for the same number of threads share them. Contexts live as long as the process."""
    if threads is not None and not 0 < operator.index(threads) < 2**31:
        raise ValueError(f"threads must be at least 1, got {threads}\n  advice: Leave it out to use all the cores.")
    return fetch(lib.berth_context_create, ContextOptions(ctypes.sizeof(ContextOptions), threads or 0))


@functools.cache
def find_device(name: str, threads: int | None = None) -> int:
    return fetch(lib.berth_context_find_device, context(threads), to_bytes(name))


def device_name(device: int) -> str:
    return to_text(lib.berth_device_name(device))


def devices() -> list[str]:
    """The names of the devices, such as "cpu:0"."""
    count = lib.berth_context_device_count(context(None))
    return [device_name(lib.berth_context_device(context(None), index)) for index in range(count)]


class Tensor:
    """An array on one of Berth's devices. `from_dlpack` makes one; NumPy, PyTorch and JAX take one without a copy."""

    __slots__ = ("__weakref__", "_handle", "_is_read_only")

    def __init__(self, pointer: int, is_read_only: bool = False) -> None:
        self._handle = Handle(pointer, lib.berth_tensor_destroy)
        self._is_read_only = is_read_only

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(lib.berth_tensor_shape(self._handle)[: lib.berth_tensor_rank(self._handle)])

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(lib.berth_tensor_dtype(self._handle))

    @property
    def device(self) -> str:
        return device_name(lib.berth_tensor_device(self._handle))

    def copy_to(self, device: str) -> "Tensor":
        """A tensor with memory of its own."""
        return Tensor(fetch(lib.berth_tensor_copy, self._handle, find_device(device)))

    def numpy(self) -> NDArray[Any]:
        """The same memory if it is the host's, and otherwise a copy."""
        if not self._is_on_host():
            return self.copy_to("cpu:0").numpy()
        address = fetch(lib.berth_tensor_data, self._handle)
        if address == 0:
            return np.empty(self.shape, self.dtype)
        return _capsules.array_at(address, self.shape, self.dtype, self._is_read_only, self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        self._require_host()
        return _capsules.export(self.numpy(), stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        self._require_host()
        return _DLPACK_CPU

    def __repr__(self) -> str:
        return f"berth.Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def _is_on_host(self) -> bool:
        return bool(lib.berth_device_shares_host_memory(lib.berth_tensor_device(self._handle)))

    def _require_host(self) -> None:
        if not self._is_on_host():
            raise BufferError(f'the tensor is on {self.device}\n  advice: Call .copy_to("cpu:0") first.')


def _take(capsule: object, threads: int | None) -> Tensor:
    name = _capsules.capsule_name(capsule)
    address = _capsules.capsule_address(capsule)
    is_versioned = name == _capsules.VERSIONED
    take = lib.berth_tensor_from_dlpack if is_versioned else lib.berth_tensor_from_unversioned_dlpack
    pointer = fetch(take, context(threads), address)
    # Before the tensor has an owner, so that an exception in between leaks the memory instead of freeing it twice.
    _capsules.set_used(capsule, name)
    return Tensor(pointer, is_versioned and _capsules.is_read_only(address))


def _capsule_of(array: Any) -> object:
    export = functools.partial(_capsules.export, array) if isinstance(array, np.ndarray) else array.__dlpack__
    try:
        return export(max_version=_DLPACK_VERSION)
    except TypeError:  # The protocol's way of saying that the library is older than DLPack 1.0.
        return export()


def from_dlpack(array: SupportsDLPack) -> Tensor:
    """Shares the memory of a row-major array from NumPy, PyTorch, JAX or any other library with DLPack."""
    return _take(_capsule_of(array), None)


def to_tensor(value: object, threads: int | None) -> Tensor:
    """For the input of a call. It shares the value's memory unless that is strided or of the other byte order."""
    if isinstance(value, Tensor):
        return value
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            return _take(_capsule_of(value), threads)
        except Error as error:
            if error.code != "INVALID_ARGUMENT":
                raise
    array = np.asarray(value, order="C")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if _capsules.has_type_code(array.dtype):
        return _take(_capsules.export(_capsules.as_writable(array)), threads)
    device = find_device("cpu:0", threads)
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    dtype = dtype_number(array.dtype)
    return Tensor(fetch(lib.berth_tensor_create, device, dtype, shape, array.ndim, array.ctypes.data, array.nbytes))
