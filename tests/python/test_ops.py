"""The ops that are not elementwise, at sizes on both sides of every block and vector length, beside XLA:CPU."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from support import assert_same_as_xla, assert_succeeded, normal, run_on, run_python


def whole_numbers(*shape, seed=0, dtype=np.float32):
    """Sums of their products are exact, so that any difference is a fault."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def assert_exact(function, *arguments):
    assert_same_as_xla(jax.jit(function), *arguments, tolerance=0)


@pytest.mark.parametrize(
    "sizes",
    [
        (1, 700, 300),
        (3, 700, 300),
        (300, 700, 1),
        (7, 9, 17),
        (13, 200, 65),
        (130, 1000, 70),
        (1100, 33, 10),
        (27, 9000, 32),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_matrix_products_in_every_layout(sizes, dtype):
    rows, depth, columns = sizes
    a, b = whole_numbers(rows, depth, dtype=dtype), whole_numbers(depth, columns, seed=1, dtype=dtype)
    with jax.enable_x64():
        arguments = a, b, a.T.copy(), b.T.copy()
        assert_exact(lambda a, b, at, bt: (a @ b, at.T @ b, a @ bt.T, (at.T @ bt.T).T), *arguments)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("depth", [200, 3000])
def test_products_of_narrow_integers_wrap(dtype, depth):
    a = np.random.default_rng(0).integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (20, depth), dtype, endpoint=True)
    assert_exact(lambda a: (a @ a.T, jnp.matmul(a, a.T, preferred_element_type=np.int32)), a)


@pytest.mark.parametrize("equation", ["bqhd,bkhd->bhqk", "bqhd,bkhd->kq", "bqhd,bkhe->bdqek", "bqhd,bkhd->bqk"])
def test_batched_products(equation):
    assert_exact(
        lambda a, b: jnp.einsum(equation, a, b), whole_numbers(3, 37, 2, 20), whole_numbers(3, 18, 2, 20, seed=1)
    )


@pytest.mark.parametrize("layout", [("NHWC", "HWIO", "NHWC"), ("NCHW", "OIHW", "NCHW")])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window_strides": (2, 3)},
        {"lhs_dilation": (2, 2), "padding": ((2, 1), (-1, 3))},
        {"rhs_dilation": (2, 1)},
        {"feature_group_count": 2},
        {"feature_group_count": 6},
        {"batch_group_count": 2},
    ],
    ids=str,
)
def test_convolution_and_its_gradients(layout, options):
    sizes = {"N": 4, "H": 11, "W": 19, "C": 6}
    kernel_sizes = {"H": 3, "W": 2, "I": 6 // options.get("feature_group_count", 1), "O": 18}
    x = whole_numbers(*(sizes[letter] for letter in layout[0]))
    kernel = whole_numbers(*(kernel_sizes[letter] for letter in layout[1]), seed=1)
    settings = {"window_strides": (1, 1), "padding": "SAME", "dimension_numbers": layout} | options

    def with_gradients(x, kernel):
        y, backward = jax.vjp(lambda x, kernel: lax.conv_general_dilated(x, kernel, **settings), x, kernel)
        return y, backward(y)

    assert_exact(with_gradients, x, kernel)


@pytest.mark.parametrize(
    ("window", "strides", "padding"), [(2, 2, "VALID"), (3, 2, "SAME"), (3, 3, "SAME"), (7, 1, "SAME")]
)
def test_pooling_and_its_gradient(window, strides, padding):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, window, window, 1), (1, strides, strides, 1), padding)

    assert_exact(lambda x: (pool(x), jax.grad(lambda x: (pool(x) ** 2).sum())(x)), whole_numbers(2, 10, 14, 5))


def test_bodies_that_are_not_one_op():
    x = whole_numbers(9, 37)
    indices = np.array([3, 1, 3, 20, 3])

    def later_nonzero(a, b):
        return jnp.where(b != 0, b, a)

    assert_exact(lambda x: lax.reduce(x, 0.0, lambda a, b: jnp.maximum(jnp.abs(a), jnp.abs(b)), (1,)), x)
    assert_exact(lambda x: lax.associative_scan(later_nonzero, x, axis=1), x)
    assert_exact(lambda x: x.at[indices].apply(lambda row: 2 * row + 1), x)
    assert_same_as_xla(jax.jit(lambda x: lax.cumlogsumexp(x, 1, reverse=True)), x)


@pytest.mark.parametrize("shape", [(1,), (50,), (40_000,), (30, 700)])
def test_sorting_is_stable_and_puts_nan_last(shape):
    x = whole_numbers(*shape)
    x.flat[::7] = np.nan
    x.flat[1::9] = -0.0

    def orders(x):
        return (
            jnp.sort(x),
            jnp.argsort(x, axis=0, descending=True),
            jnp.argmax(x, -1),
            lax.top_k(jnp.nan_to_num(x) + 4, 1),
        )

    assert_exact(orders, x)


@pytest.mark.parametrize("size", [1, 3, 16, 50, 200])
def test_cholesky_and_triangular_solves(size):
    a = normal(2, size, size) / size**0.5
    positive = a @ a.mT + np.eye(size, dtype=np.float32)
    factor = run_on("berth", jax.jit(jnp.linalg.cholesky), positive)
    np.testing.assert_allclose(factor, np.linalg.cholesky(positive), atol=1e-5)

    for columns, left, lower, transposed in itertools.product((1, 70), *[(False, True)] * 3):
        unit = left == transposed
        b = normal(2, size, columns) if left else normal(2, columns, size)
        # The other triangle holds numbers too, which must not be read.
        matrix = factor + factor.mT
        options = {"left_side": left, "lower": lower, "transpose_a": transposed, "unit_diagonal": unit}
        x = run_on("berth", functools.partial(lax.linalg.triangular_solve, **options), matrix, b)

        triangle = np.tril(matrix) if lower else np.triu(matrix)
        triangle = np.where(np.eye(size) * unit, 1, triangle.mT if transposed else triangle)
        np.testing.assert_allclose(triangle @ x if left else x @ triangle, b, atol=1e-4)


def test_cholesky_of_an_indefinite_matrix_is_nan():
    assert_exact(jnp.linalg.cholesky, np.array([[1, 2], [2, 1]], np.float32))


def test_empty_arrays():
    def on_nothing(x, y):
        return x.sum(0), x.T @ x, jnp.concatenate([x, y]), jnp.sort(x), jnp.cumsum(x, 0), y.at[:0].set(x), jnp.pad(x, 1)

    assert_exact(on_nothing, np.zeros((0, 4), np.float32), whole_numbers(3, 4))


def test_long_sums_keep_their_accuracy():
    x = np.full(20_000_000, 0.1, np.float32)
    total, running = run_on("berth", jax.jit(lambda x: (x.sum(), jnp.cumsum(x)[-1])), x)
    np.testing.assert_allclose([total, running], x.sum(dtype=np.float64), rtol=1e-5)


def test_results_have_the_same_bits_on_any_number_of_cores():
    source = """
        import hashlib, os
        if os.environ["ONE_CORE"]:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import jax, numpy as np
        x = np.random.default_rng(0).standard_normal((9000, 70), dtype=np.float32)
        results = jax.jit(lambda x: (x.sum(), x.sum(0), x.T @ x, x[:, 0] @ x, jax.nn.softmax(x)))(x)
        print(hashlib.sha256(b"".join(np.asarray(result).tobytes() for result in results)).hexdigest())
    """
    one, many = run_python(source, ONE_CORE="1"), run_python(source, ONE_CORE="")
    assert_succeeded(one)
    assert one.stdout == many.stdout
