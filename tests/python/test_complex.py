"""Complex numbers: each function against NumPy in extended precision, and every way of moving them against XLA:CPU."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import Primitive
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from support import assert_same_as_xla, normal, run_on

DTYPES = [np.complex64, np.complex128]


def stablehlo_op(make_op):
    """JAX spells out the sine and cosine of a complex number itself, so only this reaches Berth's."""
    primitive = Primitive(make_op.__name__)
    primitive.def_abstract_eval(lambda z: z)
    mlir.register_lowering(primitive, lambda _, z: [make_op(z)])
    return jax.jit(primitive.bind)


FUNCTIONS = {
    "abs": (lax.abs, np.abs),
    "cos": (stablehlo_op(stablehlo.cosine), np.cos),
    "exp": (lax.exp, np.exp),
    "log": (lax.log, np.log),
    "reciprocal": (lambda z: lax.div(jnp.ones_like(z), z), lambda z: 1 / z),
    "rsqrt": (lax.rsqrt, lambda z: 1 / np.sqrt(z)),
    "sign": (lax.sign, lambda z: z / np.abs(z)),
    "sin": (stablehlo_op(stablehlo.sine), np.sin),
    "sqrt": (lax.sqrt, np.sqrt),
    "tan": (lax.tan, np.tan),
    "tanh": (lax.tanh, np.tanh),
}


@pytest.fixture(autouse=True)
def _with_64_bits():
    with jax.enable_x64():
        yield


def complex_normal(*shape, seed=0, dtype=np.complex64):
    return (normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 100)).astype(dtype)


def grid(values, dtype):
    return np.array([complex(x, y) for x, y in itertools.product(values, values)], dtype)


def assert_parts_within(actual, exact, ulps):
    limits = np.finfo(actual.dtype)
    with np.errstate(over="ignore"):
        expected = exact.astype(actual.dtype)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(actual), part(expected), rtol=ulps * limits.eps, atol=4 * limits.tiny)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_part_is_accurate_from_the_tiny_to_the_huge(name, dtype):
    function, reference = FUNCTIONS[name]
    limits = np.finfo(dtype)
    sizes = [limits.tiny * 8, 1e-20, 1e-5, 0.6, 0.8, 1, np.pi / 2, 30, np.log(limits.max) + 0.3, 1e20, limits.max / 8]
    z = np.concatenate([grid([*sizes, *np.negative(sizes)], dtype), complex_normal(500, dtype=dtype) / 0.3])
    with np.errstate(all="ignore"):
        assert_parts_within(run_on("berth", function, z), reference(z.astype(np.clongdouble)), 4)


@pytest.mark.parametrize("dtype", DTYPES)
def test_log1p_and_expm1_keep_small_arguments(dtype):
    z = grid([1e-12, -3e-9, 2e-7], dtype)
    wide = z.astype(np.clongdouble)
    assert_parts_within(run_on("berth", lax.log1p, z), wide - wide**2 / 2 + wide**3 / 3, 4)
    assert_parts_within(run_on("berth", lax.expm1, z), wide + wide**2 / 2 + wide**3 / 6, 4)


def test_division_keeps_a_part_that_nearly_cancels():
    a, b = np.array([3 + 1j * (1 + 2**-40)]), np.array([3 + 1j])
    assert_parts_within(run_on("berth", lax.div, a, b).imag, np.array([0.3 * 2**-40]), 4)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "function", [lax.div, lax.pow, lax.atan2, lax.max, lax.min, lax.mul, lax.sub, lax.ne, jnp.less]
)
def test_two_operands(function, dtype):
    a, b = complex_normal(50, dtype=dtype), complex_normal(50, seed=1, dtype=dtype)
    b.real[:10] = a.real[:10]
    assert_same_as_xla(function, a, b, tolerance=100 * np.finfo(dtype).eps)


SPECIAL_VALUES = [0.0, -0.0, 1.0, -2.0, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    "name", ["abs", "div", "exp", "expm1", "log", "log1p", "logistic", "mul", "rsqrt", "sign", "sqrt", "tan", "tanh"]
)
def test_special_values_are_as_on_xla(name):
    z = grid(SPECIAL_VALUES, np.complex64)
    operands = (np.repeat(z, len(z)), np.tile(z, len(z))) if name in ("div", "mul") else (z,)
    actual, expected = (
        run_on(platform, getattr(lax, name), *operands).view(np.float32) for platform in ("berth", "cpu")
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-7)
    np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


def test_bitcasts_keep_the_bytes():
    def bitcast(x, like):
        primitive = Primitive("bitcast")
        primitive.def_abstract_eval(lambda _, like: like)
        mlir.register_lowering(primitive, lambda _, x, like: [stablehlo.bitcast_convert(like.type, x)])
        return primitive.bind(x, like)

    z = complex_normal(5, dtype=np.complex128)
    same_bytes = z.view(np.complex64).reshape(5, 2)
    np.testing.assert_array_equal(run_on("berth", jax.jit(bitcast), z, np.zeros_like(same_bytes)), same_bytes)
    np.testing.assert_array_equal(run_on("berth", jax.jit(bitcast), same_bytes, np.zeros_like(z)), z)


def sums_in_a_loop(z):
    def step(total, row):
        total = lax.cond(row[0].real > 0, lambda: total * row, lambda: total - 2j)
        return total, total

    return lax.scan(step, jnp.full(z.shape[1], 1 - 1j, z.dtype), z)


PROGRAMS = {
    "views": lambda z: (z * z).T.reshape(8, -1)[::-1, 1::2] + 1j,
    "pad": lambda z: jnp.pad(jnp.concatenate([z, z.conj()]), 2, constant_values=3 + 4j),
    "gather": lambda z: z[jnp.argsort(z[:, 0].real)],
    "scatter": lambda z: z.at[jnp.array([1, 99, 1])].add(z[:3]).at[jnp.argmax(z.imag[:, 0])].set(2j),
    "reductions": lambda z: (z.sum(0), z[:3].prod(0), z.max(), z.cumsum(1), z[:4].cumprod(0)),
    "products": lambda z: (z @ z.conj().T, z @ z[0], jnp.convolve(z[0], z[1])),
    "sort": jnp.sort,
    "control": sums_in_a_loop,
    "convert": lambda z: (z.astype(np.complex128), z.real.astype(np.int32).astype(z.dtype), z.astype(bool)),
    "empty": lambda z: (jnp.exp(z[:0]), z[:0].sum(0)),
    "gradient": jax.grad(lambda z: jnp.abs(jnp.tanh(z / 9) * z).sum()),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    assert_same_as_xla(jax.jit(PROGRAMS[name]), complex_normal(24, 40), tolerance=1e-4)


def test_tanh_of_a_large_number_at_an_infinite_angle_is_not_a_number():
    z = np.array([complex(1e30, np.inf), complex(np.inf, np.inf)], np.complex64)
    np.testing.assert_array_equal(np.asarray(jnp.tanh(z)).view(np.float32), [np.nan, np.nan, 1, 0])
