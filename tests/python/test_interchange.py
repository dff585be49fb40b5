"""DLPack, memory statistics and the profiler."""

import gzip
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support import assert_succeeded, normal, run_python


def test_numpy_shares_an_array_through_dlpack():
    x = jnp.arange(6.0).reshape(2, 3)
    view = np.from_dlpack(x)
    assert view.ctypes.data == x.unsafe_buffer_pointer()
    assert not view.flags.writeable
    assert np.from_dlpack(x, copy=True).ctypes.data != view.ctypes.data
    x.delete()
    assert view.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("dtype", [jnp.bool_, jnp.int8, jnp.bfloat16, jnp.float8_e5m2, jnp.float32])
def test_xla_reads_each_type_through_dlpack(dtype):
    x = jnp.asarray(normal(3, 2)).astype(dtype)
    on_xla = jnp.from_dlpack(x)
    assert on_xla.device.platform == "cpu"
    np.testing.assert_array_equal(np.asarray(on_xla), np.asarray(x), strict=True)


def test_importing_through_dlpack_without_the_cpu_platform():
    process = run_python("""
        import gc, mmap, weakref
        import jax, jax.numpy as jnp, numpy as np, pytest

        page = np.frombuffer(mmap.mmap(-1, 4096), np.int32)
        page[:] = np.arange(1024)
        source = page[:6].reshape(2, 3)
        shared = jnp.from_dlpack(source, copy=False)
        assert shared.device.platform == "berth"
        assert shared.unsafe_buffer_pointer() == source.ctypes.data

        assert jnp.from_dlpack(source, copy=True).unsafe_buffer_pointer() != source.ctypes.data

        source = weakref.ref(source)
        assert source() is not None
        assert jax.jit(lambda x: x + 1, donate_argnums=0)(shared).tolist() == [[1, 2, 3], [4, 5, 6]]
        assert page[0] == 0
        del shared
        gc.collect()
        assert source() is None

        for awkward in (page[1:3], page[-2:]):
            shared = jnp.from_dlpack(awkward, copy=False)
            assert shared.unsafe_buffer_pointer() == awkward.ctypes.data
            assert (shared + 1).tolist() == (awkward + 1).tolist()
        transposed = page[:6].reshape(2, 3).T
        for copied in (page[:0], transposed):
            assert jnp.from_dlpack(copied).tolist() == copied.tolist()
        with pytest.raises(ValueError, match="requires a copy"):
            jnp.from_dlpack(transposed, copy=False)
    """)
    assert_succeeded(process)


def test_memory_statistics_follow_arrays():
    device = jax.devices()[0]
    size = 4 << 20
    x = jax.device_put(np.zeros(size, np.int8))
    held = device.memory_stats()["bytes_in_use"]
    y = jax.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert held - size < device.memory_stats()["bytes_in_use"] <= held
    y.delete()
    statistics = device.memory_stats()
    assert 0 <= statistics["bytes_in_use"] <= held - size
    assert statistics["peak_bytes_in_use"] >= held
    assert statistics["largest_alloc_size"] >= size


def test_the_profiler_shows_kernels_inside_the_annotation_around_them(tmp_path):
    f = jax.jit(lambda x: jnp.tanh(x @ x))
    x = jnp.asarray(normal(64, 64))
    f(x)
    with jax.profiler.trace(tmp_path), jax.profiler.TraceAnnotation("my step"):
        f(x)
    f(x)

    (file,) = tmp_path.glob("**/*.trace.json.gz")
    spans = [event for event in json.loads(gzip.decompress(file.read_bytes()))["traceEvents"] if event.get("ph") == "X"]
    (step,) = [span for span in spans if span["name"] == "my step"]
    (product,) = [span for span in spans if span["name"].startswith("product test_interchange.py:")]
    assert "64x64 by 64x64" in product["args"]["work"]
    assert step["ts"] - 1000 < product["ts"] < step["ts"] + step["dur"] + 1000
