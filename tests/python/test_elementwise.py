"""Each elementwise op on each type, beside XLA:CPU, and the vector math beside exact values."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import scipy.special
from jax import lax

from support import run_on

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
SMALL_TYPES = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
COMPARISONS = [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge, lax.min, lax.max]


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64():
        yield


def edge_values(dtype):
    if dtype is np.bool_:
        return np.array([False, True])
    if jnp.issubdtype(dtype, jnp.integer):
        limits = ml_dtypes.iinfo(dtype)
        candidates = [limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 3, 7, 8, 31, 32, 64, limits.max - 1, limits.max]
        return np.array([value for value in candidates if limits.min <= value <= limits.max], dtype)
    positive = [0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 7.0, 200.0, 3e9, float(ml_dtypes.finfo(dtype).max), np.inf]
    with np.errstate(over="ignore"):
        return np.array([*positive, *(-value for value in positive), np.nan]).astype(dtype)


def assert_identical(actual, expected):
    """Any NaN matches any other, and the two zeros differ."""
    assert actual.dtype == expected.dtype
    if jnp.issubdtype(actual.dtype, jnp.floating):
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))
    np.testing.assert_array_equal(actual, expected)


def one_at_a_time(function):
    """Scalar steps in a loop run as machine code."""
    return lambda *arrays: lax.map(lambda scalars: function(*scalars), arrays)


def in_long_rows(function):
    """A kernel with this much work runs in generated vector loops."""
    return lambda *arrays: [
        result[-len(arrays[0]) :]
        for result in lax.optimization_barrier(function(*lax.optimization_barrier([jnp.tile(x, 301) for x in arrays])))
    ]


def check_exactly(ops, dtype):
    """Every op on every pair of edge values; an op of one operand takes the first."""
    a, b = (grid.ravel() for grid in np.meshgrid(edge_values(dtype), edge_values(dtype)))

    def apply_all(a, b):
        return [op(a, b) for op in ops]

    expected = run_on("cpu", jax.jit(apply_all), a, b)
    for function in (apply_all, one_at_a_time(apply_all), in_long_rows(apply_all)):
        for got, wanted in zip(run_on("berth", jax.jit(function), a, b), expected, strict=True):
            assert_identical(got, wanted)


def unary(*ops):
    return [lambda a, _, op=op: op(a) for op in ops]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_ops(dtype):
    arithmetic = [lax.add, lax.sub, lax.mul, lax.div, lax.rem]
    bits = [lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor]
    shifts = [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]
    singles = unary(lax.neg, jnp.abs, lax.sign, lax.bitwise_not, lax.clz, lax.population_count)
    constant_shifts = unary(
        lambda a: a << 3, lambda a: a >> 3, lambda a: (a << 3) | lax.shift_right_logical(a, dtype(29))
    )
    check_exactly(COMPARISONS + arithmetic + bits + shifts + singles + constant_shifts, dtype)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_division_by_one_number(dtype):
    limits = np.iinfo(dtype)
    x = np.concatenate([edge_values(dtype), np.random.default_rng(0).integers(limits.min, limits.max, 5000, dtype)])
    divide = jax.jit(lambda x, divisor: (lax.div(x, divisor), lax.rem(x, divisor)))
    for divisor in [*edge_values(dtype), dtype(641), dtype(2**30 + 1)]:
        np.testing.assert_array_equal(run_on("berth", divide, x, divisor), run_on("cpu", divide, x, divisor))


def test_boolean_ops():
    check_exactly([*COMPARISONS, lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, *unary(lax.bitwise_not)], np.bool_)


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_float_ops(dtype):
    arithmetic = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lambda a, b: jnp.where(a < 1, a, b)]
    singles = unary(lax.neg, lax.abs, lax.sign, lax.floor, lax.ceil, lax.round, jnp.round, lax.sqrt, lax.is_finite)
    check_exactly(COMPARISONS + arithmetic + singles + unary(lambda a: lax.reduce_precision(a, 4, 3)), dtype)


@pytest.mark.parametrize("dtype", [np.bool_, *INTEGERS, *FLOATS, *SMALL_TYPES])
def test_conversions(dtype):
    targets = [np.bool_, *INTEGERS, *FLOATS, *SMALL_TYPES]
    check_exactly(unary(*(lambda a, target=target: a.astype(target) for target in targets)), dtype)


@pytest.mark.parametrize(("wide", "narrow"), [(np.float32, np.uint8), (np.int64, np.float16), (np.float64, np.int32)])
def test_bitcasts_between_widths(wide, narrow):
    x = np.arange(-20, 20).astype(wide) * 1001

    def there_and_back(x):
        parts = lax.bitcast_convert_type(x, narrow)
        return parts, lax.bitcast_convert_type(parts[::-1], wide)

    parts, whole = run_on("berth", jax.jit(there_and_back), x)
    assert parts.tobytes() == x.tobytes()
    np.testing.assert_array_equal(whole, x[::-1])


def constant_power(exponent):
    """As an array, the exponent keeps NumPy from taking a shortcut of its own."""
    return lambda x: lax.pow(x, x.dtype.type(exponent)), lambda x: np.float_power(x, [exponent])


FUNCTIONS = {
    "exp": (lax.exp, np.exp),
    "expm1": (lax.expm1, np.expm1),
    "log": (lax.log, np.log),
    "log1p": (lax.log1p, np.log1p),
    "tanh": (lax.tanh, np.tanh),
    "sin": (lax.sin, np.sin),
    "cos": (lax.cos, np.cos),
    "tan": (lax.tan, np.tan),
    "atan2": (lambda x: lax.atan2(x, x[::-1]), lambda x: np.arctan2(x, x[::-1])),
    "pow": (lambda x: lax.pow(x, lax.rem(x[::-1], x.dtype.type(9))), lambda x: np.power(x, np.fmod(x[::-1], 9))),
    **{f"pow {exponent}": constant_power(exponent) for exponent in (3, 4, -1, 0.5, -0.5, 1.5)},
    "rem": (lambda x: lax.rem(x, x[::-1]), lambda x: np.fmod(x, x[::-1])),
    "rsqrt": (lax.rsqrt, lambda x: 1 / np.sqrt(x)),
    "erf": (lax.erf, lambda x: scipy.special.erf(x.astype(np.float64))),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_math_is_within_a_few_ulps(name, dtype):
    function, exact = FUNCTIONS[name]
    limits = np.finfo(dtype)
    rng = np.random.default_rng(0)
    any_magnitude = np.exp(rng.uniform(np.log(limits.tiny) + 2, np.log(limits.max), 50_000))
    ordinary = [rng.uniform(0, limit, 50_000) for limit in (1, 10, 800, 2e5)]
    x = np.concatenate([any_magnitude, *ordinary, edge_values(dtype)]).astype(dtype)
    x = rng.permutation(np.concatenate([x, -x]))

    actual = run_on("berth", jax.jit(function), x)
    with np.errstate(all="ignore"):
        precise = exact(x.astype(np.longdouble))
        rounded = precise.astype(dtype)
        is_special = ~np.isfinite(rounded) | (precise == 0)
        is_normal = ~is_special & (np.abs(rounded) > limits.tiny)
        assert np.max(np.abs((actual - precise) / np.spacing(rounded))[is_normal]) <= (
            4 if name in ("tan", "atan2") else 3
        )
    assert_identical(actual[is_special], rounded[is_special])
