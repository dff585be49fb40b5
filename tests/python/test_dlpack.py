"""Arrays to and from NumPy, JAX and PyTorch. `make test-sanitized` runs this file under AddressSanitizer."""

import ctypes
import gc
import mmap
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import berth
from berth._library import fetch, lib


class NumPy:
    make = staticmethod(np.array)
    take = staticmethod(np.from_dlpack)
    read = staticmethod(np.array)

    @staticmethod
    def address(array):
        return array.ctypes.data


class Jax:
    take = staticmethod(jnp.from_dlpack)
    read = staticmethod(np.array)

    def __init__(self, platform):
        self.device = jax.devices(platform)[0]

    def make(self, values):
        return jax.device_put(values.copy(), self.device)

    @staticmethod
    def address(array):
        return array.unsafe_buffer_pointer()


class PyTorch:
    def __init__(self):
        self.torch = pytest.importorskip("torch", reason="`make test-libraries` has PyTorch")

    def make(self, values):
        bytes_ = self.torch.tensor(values.view(np.uint8))
        return bytes_.view(getattr(self.torch, values.dtype.name))

    def take(self, array):
        return self.torch.from_dlpack(array)

    def read(self, array):
        return array.view(self.torch.uint8).numpy().view(str(array.dtype).removeprefix("torch.")).copy()

    @staticmethod
    def address(array):
        return array.data_ptr()


# Where XLA:CPU is open, JAX imports arrays there. test_interchange.py has it import them to Berth.
LIBRARIES = {"numpy": NumPy, "jax-on-xla": lambda: Jax("cpu"), "torch": PyTorch}
PRODUCERS = LIBRARIES | {"jax-on-berth": lambda: Jax("berth")}


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]()


@pytest.fixture(params=PRODUCERS)
def producer(request):
    return PRODUCERS[request.param]()


def address_of(tensor):
    return tensor.numpy().ctypes.data


def test_arrays_of_any_size_come_in_without_a_copy_and_outlive_their_producer(producer):
    # Enough of them that some end at each distance from the end of a page.
    for size in [*range(1, 130), 1024, 4096, 1 << 18]:
        values = np.arange(size, dtype=np.float32)
        array = producer.make(values)
        tensor = berth.from_dlpack(array)
        assert address_of(tensor) == producer.address(array)
        del array
        np.testing.assert_array_equal(berth.run_op("add", tensor, tensor)[0], 2 * values, strict=True)


def test_tensors_go_out_without_a_copy_and_outlive_their_handle(library):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    tensor = berth.from_dlpack(values).copy_to("cpu:0")
    address = address_of(tensor)
    array = library.take(tensor)
    del tensor
    gc.collect()
    assert library.address(array) == address
    np.testing.assert_array_equal(library.read(array + 1), values + 1, strict=True)


def test_outputs_go_out_without_a_copy(library):
    (output,) = berth.run_op("negate", library.make(np.ones(5, np.int32)))
    assert library.address(library.take(output)) == output.ctypes.data


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint32, np.float16, jnp.bfloat16, jnp.float8_e4m3fn, np.complex64])
def test_element_types_survive_a_round_trip(library, dtype):
    values = np.array([[0, 1, 2], [3, 4, 0]]).astype(dtype)
    tensor = berth.from_dlpack(library.make(values))
    assert (tensor.shape, tensor.dtype, tensor.device) == ((2, 3), values.dtype, "cpu:0")
    if not isinstance(library, NumPy) or values.dtype.kind in "biufc":
        np.testing.assert_array_equal(library.read(library.take(tensor)), values, strict=True)


class ExportedByTheCApi:
    """Python's own export goes through NumPy, so this is what tests berth_tensor_to_dlpack against real consumers."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, max_version=None, **_):
        export, name = (
            (lib.berth_tensor_to_dlpack, b"dltensor_versioned")
            if max_version
            else (lib.berth_tensor_to_unversioned_dlpack, b"dltensor")
        )
        export.restype = ctypes.c_void_p
        export.argtypes = (ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return prototype(("PyCapsule_New", ctypes.pythonapi))(fetch(export, self.tensor._handle), name, None)


def test_the_c_api_exports_without_a_copy(library):
    values = np.arange(6, dtype=np.int32).reshape(2, 1, 3)
    source = ExportedByTheCApi(berth.from_dlpack(values).copy_to("cpu:0"))
    array = library.take(source)
    assert library.address(array) == address_of(source.tensor)
    del source
    np.testing.assert_array_equal(library.read(array), values, strict=True)


def test_a_change_to_the_array_is_seen_wherever_it_lies():
    page = np.frombuffer(mmap.mmap(-1, 4096), np.int32)
    for array in (page[:3], page[1:4], page[-3:]):
        tensor = berth.from_dlpack(array)
        for value in (1, 2):
            array.fill(value)
            assert berth.run_op("negate", tensor)[0].tolist() == [-value] * 3


def test_the_producer_is_released_with_the_last_view():
    array = np.zeros(3)
    view = np.from_dlpack(ExportedByTheCApi(berth.from_dlpack(array)))
    array = weakref.ref(array)
    assert array() is not None
    del view
    assert array() is None


def test_read_only_memory_stays_read_only():
    tensor = berth.from_dlpack(np.frombuffer(b"abc", np.uint8))
    for view in (tensor.numpy(), np.from_dlpack(tensor), np.from_dlpack(ExportedByTheCApi(tensor))):
        assert not view.flags.writeable
    with pytest.raises(berth.Error, match="read-only"):
        ExportedByTheCApi(tensor).__dlpack__()


def test_scalars_and_empty_arrays_are_shared():
    for array in (np.array(2.5), np.zeros((0, 3)).T, np.ones((1, 3)).T):
        np.testing.assert_array_equal(np.from_dlpack(berth.from_dlpack(array)), array, strict=True)


def test_a_strided_array_cannot_be_shared_and_is_not_leaked():
    array = np.zeros((2, 3)).T
    with pytest.raises(berth.Error, match=r"(?s)strides \[1, 3\].*contiguous"):
        berth.from_dlpack(array)
    array = weakref.ref(array)
    gc.collect()
    assert array() is None


def test_a_call_takes_pytorchs_strided_and_empty_tensors():
    torch = PyTorch().torch
    transposed = torch.arange(6.0).reshape(2, 3).T
    assert berth.run_op("negate", transposed)[0].tolist() == (-transposed).tolist()
    assert berth.run_op("negate", torch.zeros(0, 2))[0].shape == (0, 2)
    assert berth.from_dlpack(torch.zeros(0, 2)).numpy().shape == (0, 2)
