import jax
import numpy as np
import pytest

from support import normal

# JAX only warns when a platform cannot take a donation.
pytestmark = pytest.mark.filterwarnings("error")

DATA = normal(1000)
increment = jax.jit(lambda x: x + 1, donate_argnums=0)


def test_result_takes_over_the_donated_memory():
    array = jax.device_put(DATA)
    address = array.unsafe_buffer_pointer()
    result = increment(array)
    assert array.is_deleted()
    assert result.unsafe_buffer_pointer() == address
    np.testing.assert_array_equal(result, DATA + 1)


def test_donated_array_cannot_be_used_again():
    array = jax.device_put(DATA)
    increment(array)
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        increment(array)


def test_other_arguments_are_left_alone():
    donated, kept = jax.device_put(DATA), jax.device_put(DATA)
    jax.jit(lambda x, y: (x + y, x - y), donate_argnums=0)(donated, kept)
    assert donated.is_deleted()
    np.testing.assert_array_equal(kept, DATA)


def test_numpy_argument_is_not_overwritten():
    argument = DATA.copy()
    np.testing.assert_array_equal(increment(argument), DATA + 1)
    np.testing.assert_array_equal(argument, DATA)


def test_numpy_view_is_not_overwritten():
    array = jax.device_put(DATA)
    view = np.asarray(array)
    np.testing.assert_array_equal(increment(array), DATA + 1)
    np.testing.assert_array_equal(view, DATA)


def test_array_that_is_also_another_argument_is_not_overwritten():
    array = jax.device_put(DATA)
    result = jax.jit(lambda x, y: x + y[::-1], donate_argnums=0)(array, array)
    np.testing.assert_array_equal(result, DATA + DATA[::-1])


def test_twin_result_is_not_overwritten():
    first, second = jax.jit(lambda x: [2 * x] * 2)(DATA)
    increment(first)
    np.testing.assert_array_equal(second, 2 * DATA)
