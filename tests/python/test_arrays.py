"""Arrays on their way to and from a device."""

import gc

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

from support import normal

NUMPY_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
ML_TYPES = """
    bfloat16 int2 int4 uint2 uint4 float4_e2m1fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz
    float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
"""
TYPES = [*map(np.dtype, NUMPY_TYPES.split()), *(np.dtype(getattr(ml_dtypes, name)) for name in ML_TYPES.split())]

VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "reversed": lambda x: x[::-1, :, ::-1],
    "sliced": lambda x: x[1:, ::2, 1:3],
    "broadcast": lambda x: np.broadcast_to(x[0, :, :1], (2, 4, 6)),
    "scalar": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_type_keeps_its_bits_with_any_strides(dtype):
    array = (np.arange(60).reshape(3, 4, 5) % 7 - 2).astype(dtype)
    for name, view in VIEWS.items():
        with jax.enable_x64():
            on_device = jax.device_put(view(array))
        back = np.asarray(on_device)
        assert on_device.device.platform == "berth"
        assert (back.dtype, back.shape, back.tobytes()) == (dtype, view(array).shape, view(array).tobytes()), name


def test_spare_bits_of_narrow_elements_are_ignored():
    dirty = np.array([0xF3, 0x1F], np.uint8).view(ml_dtypes.uint4)
    assert jnp.asarray(dirty).astype(np.int32).tolist() == [3, 15]


def test_array_is_independent_of_its_source():
    source = np.ones(1024, np.float32)
    array = jax.device_put(source)
    source[:] = 0
    assert np.asarray(array).all()


def test_numpy_views_the_array_without_a_copy():
    array = jax.device_put(normal(100))
    view = np.asarray(array)
    assert view.ctypes.data == array.unsafe_buffer_pointer()
    assert not view.flags.writeable


def test_view_outlives_a_deleted_array():
    array = jax.device_put(normal(1000))
    view = np.asarray(array)
    array.delete()
    assert array.is_deleted()
    del array
    gc.collect()
    others = [jax.device_put(np.zeros(1000, np.float32)) for _ in range(10)]
    assert view.ctypes.data not in [other.unsafe_buffer_pointer() for other in others]
    np.testing.assert_array_equal(view, normal(1000))


def test_copy_has_memory_of_its_own():
    array = jax.device_put(normal(10))
    copy = jax.device_put(array, array.device, may_alias=False)
    assert copy.unsafe_buffer_pointer() != array.unsafe_buffer_pointer()
    np.testing.assert_array_equal(copy, array)


def test_arrays_move_to_and_from_xla():
    on_xla = jax.device_put(jax.device_put(normal(3, 5)), jax.devices("cpu")[0])
    back = jax.device_put(on_xla, jax.devices("berth")[0])
    assert (on_xla.device.platform, back.device.platform) == ("cpu", "berth")
    np.testing.assert_array_equal(back, normal(3, 5))


@pytest.mark.parametrize("kind", ["device", "pinned_host", "unpinned_host"])
def test_arrays_keep_their_memory_kind(kind):
    sharding = jax.device_put(0).sharding.with_memory_kind(kind)
    placed = jax.device_put(jax.device_put(normal(4)), sharding)
    computed = jax.jit(lambda x: 2 * x, out_shardings=sharding)(normal(4))
    assert (placed.sharding.memory_kind, computed.sharding.memory_kind) == (kind, kind)
    np.testing.assert_array_equal(computed, 2 * np.asarray(placed))
