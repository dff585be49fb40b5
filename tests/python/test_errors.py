"""Each failure is an exception with advice, after which the process goes on working."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError

from support import normal

# Four bytes each, this is more than a process can address.
TOO_MANY = 2**46


@pytest.fixture(autouse=True)
def check_that_berth_still_works():
    yield
    assert jax.jit(lambda x: 3 * x)(2) == 6


def test_unsupported_op_is_named_with_its_source_line():
    call = jax.ffi.ffi_call("no_such_kernel", jax.ShapeDtypeStruct((3,), np.float32))
    with pytest.raises(JaxRuntimeError, match="UNIMPLEMENTED") as failure:
        jax.jit(lambda x: call(x) + 1)(normal(3))
    for expected in ("no_such_kernel", "test_errors.py:", "advice:"):
        assert expected in str(failure.value)


@pytest.mark.parametrize("wrong", [np.zeros(4, np.float32), np.zeros(3, np.int32)], ids=["shape", "type"])
def test_wrong_argument_reaches_no_kernel(wrong):
    # JAX's own check comes first in ordinary calls, so this goes beneath it.
    executable = jax.jit(jnp.sin).lower(normal(3)).compile().runtime_executable()
    with pytest.raises(JaxRuntimeError, match=r"(?s)INVALID_ARGUMENT.*tensor<3xf32>.*advice:"):
        executable.execute_sharded([jax.device_put(wrong)])


def test_result_too_large_to_allocate_leaves_the_donated_argument():
    array = jax.device_put(normal(8))
    with pytest.raises(JaxRuntimeError, match=r"(?s)RESOURCE_EXHAUSTED.*advice:"):
        jax.jit(lambda x: (x + 1, jnp.full((2**23, TOO_MANY // 2**23), x[0])), donate_argnums=0)(array)
    np.testing.assert_array_equal(array, normal(8))


def test_array_too_large_to_upload():
    with pytest.raises(JaxRuntimeError, match=r"(?s)RESOURCE_EXHAUSTED.*advice:"):
        jax.device_put(np.broadcast_to(np.float32(1), (TOO_MANY,)))


def test_feature_that_the_plugin_lacks():
    executable = jax.jit(jnp.sin).lower(1.0).compile().runtime_executable()
    with pytest.raises(JaxRuntimeError, match=r"(?s)UNIMPLEMENTED.*advice:"):
        executable.serialize()
