"""Fourier transforms against NumPy's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support import normal, run_on

# Each radix; lines that fill vectors and lines that do not; lengths that are split; and large prime factors.
SHAPES = [(1,), (2,), (3, 6), (20, 60), (17, 77), (2, 61), (1024,), (3, 1000), (9, 4100), (67,), (20, 134), (10007,)]


def assert_same_as_numpy(name, signal, **options):
    with jax.enable_x64():
        actual = run_on("berth", jax.jit(lambda x: getattr(jnp.fft, name)(x, **options)), signal)
    expected = getattr(np.fft, name)(signal.astype(np.result_type(signal, np.float64)), **options)
    assert actual.shape == expected.shape
    assert np.finfo(actual.dtype).eps == np.finfo(signal.dtype).eps
    assert np.linalg.norm(actual - expected) <= 6 * np.finfo(signal.dtype).eps * np.linalg.norm(expected)


def signals(shape, dtype):
    real = normal(*shape).astype(dtype)
    return real, real + 1j * normal(*shape, seed=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_one_dimension(shape, dtype):
    real, z = signals(shape, dtype)
    assert_same_as_numpy("fft", z)
    assert_same_as_numpy("ifft", z)
    assert_same_as_numpy("rfft", real)
    assert_same_as_numpy("irfft", z, n=shape[-1])


@pytest.mark.parametrize("shape", [(2, 12, 32), (5, 67, 9), (1, 300, 2), (2, 2100, 18)], ids=str)
def test_several_dimensions(shape):
    real, z = signals(shape, np.float32)
    assert_same_as_numpy("fftn", z)
    assert_same_as_numpy("ifft2", z)
    assert_same_as_numpy("rfftn", real)
    assert_same_as_numpy("irfftn", z)


def test_an_empty_batch():
    assert run_on("berth", jnp.fft.rfft, np.zeros((0, 8), np.float32)).shape == (0, 5)
