"""Handlers for jax.ffi that were written for XLA:CPU."""

import ctypes
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support import assert_same_as_xla, assert_succeeded, normal, run_process, run_python


@pytest.fixture(scope="module", autouse=True)
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("ffi") / "handlers.so"
    source = Path(__file__).with_name("ffi_handlers.cpp")
    assert_succeeded(run_process(["g++", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir(), source, "-o", path]))
    jax.devices()
    for name in ("add_place", "set_first", "list_attributes", "negate_later"):
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.CDLL(path)[name]), platform="cpu")
    return path


def call(name, x, **options):
    return jax.ffi.ffi_call(name, jax.ShapeDtypeStruct(x.shape, x.dtype), **options)(x)


@pytest.mark.parametrize("platforms", ["berth", "cpu,berth"])
def test_handlers_that_are_registered_before_berth_opens(library, platforms):
    source = f"""
        import ctypes, jax, numpy as np
        for platform in ("cpu", "berth"):
            jax.ffi.register_ffi_target(platform, jax.ffi.pycapsule(ctypes.CDLL("{library}").add_place), platform)
        x = jax.device_put(np.zeros(2, np.float32), jax.devices("berth")[0])
        print(jax.ffi.ffi_call("cpu", x)(x), jax.ffi.ffi_call("berth", x)(x))
    """
    process = run_python(source, JAX_PLATFORMS=platforms)
    assert_succeeded(process)
    assert process.stdout == "[2. 3.] [2. 3.]\n"


@pytest.mark.parametrize("operand_layout", [(0, 1, 2), (1, 2, 0)])
@pytest.mark.parametrize("result_layout", [(0, 1, 2), (2, 0, 1)])
def test_layouts(operand_layout, result_layout):
    def f(x):
        return call("add_place", x, input_layouts=[operand_layout], output_layouts=result_layout)

    assert_same_as_xla(jax.jit(f), normal(2, 3, 4))


def test_a_handler_that_works_in_place_leaves_the_operand_alone():
    x = jnp.arange(1.0, 4.0)
    result = jax.jit(lambda x: call("set_first", x, input_output_aliases={0: 0}) + 10 * x)(x)
    assert result.tolist() == [9, 22, 33]
    assert x.tolist() == [1, 2, 3]


def test_attributes():
    result = jax.ffi.ffi_call("list_attributes", jax.ShapeDtypeStruct((11,), np.float32))(
        flag=True,
        narrow=np.int8(-2),
        wide=np.int64(3),
        single=np.float32(4.5),
        real=np.float64(5.5),
        text="sixsix",
        inner={"count": np.uint32(7)},
        numbers=np.array([8, 9], np.int32),
        equal_numbers=np.array([10, 10], np.int32),
    )
    assert result.tolist() == [1, -2, 3, 4.5, 5.5, 6, 7, 8, 9, 10, 10]


def test_the_program_waits_for_a_future():
    assert call("negate_later", np.float32(3)) == -3


@pytest.mark.parametrize(
    ("name", "x", "message"),
    [
        ("set_first", np.zeros(2, np.float32), "'set_first' failed: this handler works in place"),
        ("negate_later", np.float32(-1), "'negate_later' failed: it is negative already"),
        ("add_place", np.zeros(2, np.int32), "expected F32 but got S32"),
        ("add_place", np.zeros(2, jnp.int4), "cannot be given elements of type i4"),
        ("unregistered", np.float32(0), "no custom call named 'unregistered'"),
        ("cpu_csr_sparse_dense_ffi", np.float32(0), "no custom call named"),
    ],
)
def test_errors(name, x, message):
    # JAX makes a ValueError of any failure in a function that has run before.
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        call(name, x)
