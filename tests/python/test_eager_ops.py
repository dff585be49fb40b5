"""Single ops through the C API, against the same functions on XLA:CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import berth
from support import normal, run_on

X, Y = normal(3, 4), normal(3, 4, seed=1)
FRACTIONS = np.abs(np.tanh(X))
INTEGERS = np.arange(-5, 7, dtype=np.int32).reshape(3, 4)
COMPLEX = X + 1j * Y
SPECIAL = np.array([0, np.inf, -np.inf, np.nan], np.float32)
POSITIVE = X @ X.T + np.eye(3, dtype=np.float32)
INDICES = np.array([[2], [0]], np.int32)
ZERO, ONE = np.float32(0), np.int32(1)

NAMED_AS_IN_LAX = (
    *("acos", "asin", "asinh", "atan", "atanh", "bessel_i1e", "cbrt", "ceil", "cosh", "digamma", "erf", "erf_inv"),
    *("erfc", "floor", "lgamma", "log", "logistic", "rsqrt", "sign", "sinh", "sqrt", "square", "tan", "tanh"),
)
ON_FRACTIONS = {
    **{name: getattr(lax, name) for name in NAMED_AS_IN_LAX},
    "cosine": lax.cos,
    "exponential": lax.exp,
    "exponential_minus_one": lax.expm1,
    "log_plus_one": lax.log1p,
    "negate": lax.neg,
    "round_nearest_afz": lax.round,
    "round_nearest_even": jnp.rint,
    "sine": lax.sin,
}
ON_TWO_FLOATS = {
    "add": jnp.add,
    "atan2": jnp.arctan2,
    "complex": lambda a, b: a + 1j * b,
    "divide": jnp.divide,
    "maximum": jnp.maximum,
    "minimum": jnp.minimum,
    "multiply": jnp.multiply,
    "next_after": jnp.nextafter,
    "power": jnp.power,
    "remainder": jnp.fmod,
    "subtract": jnp.subtract,
}
ON_TWO_INTEGERS = {
    "and": jnp.bitwise_and,
    "or": jnp.bitwise_or,
    "shift_left": jnp.left_shift,
    "shift_right_arithmetic": jnp.right_shift,
    "shift_right_logical": lax.shift_right_logical,
    "xor": jnp.bitwise_xor,
}
ROWS = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0], "index_vector_dim": 1}
TO_ROWS = {"update_window_dims": [1], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0]}
CHANNELS_FIRST = {
    **{f"{tensor}_spatial_dimensions": [2] for tensor in ("input", "kernel", "output")},
    **dict.fromkeys(["input_batch_dimension", "kernel_output_feature_dimension", "output_batch_dimension"], 0),
    **dict.fromkeys(["input_feature_dimension", "kernel_input_feature_dimension", "output_feature_dimension"], 1),
}

# The op, its inputs, its attributes, and the same in JAX.
CASES = [
    *((name, [FRACTIONS], {}, function) for name, function in ON_FRACTIONS.items()),
    *((name, [FRACTIONS, other], {}, function) for name, function in ON_TWO_FLOATS.items() for other in (Y, Y[:, :1])),
    *((name, [INTEGERS, ONE], {}, function) for name, function in ON_TWO_INTEGERS.items()),
    *((name, [COMPLEX], {}, getattr(lax, name)) for name in ("abs", "conj", "imag", "real")),
    ("is_finite", [SPECIAL], {}, jnp.isfinite),
    ("is_inf", [SPECIAL], {}, jnp.isinf),
    ("is_neg_inf", [SPECIAL], {}, jnp.isneginf),
    ("is_pos_inf", [SPECIAL], {}, jnp.isposinf),
    ("not", [X > 0], {}, jnp.logical_not),
    ("popcnt", [INTEGERS], {}, lax.population_count),
    ("add", [X[:0], Y[0]], {}, jnp.add),
    ("compare", [X, Y], {"comparison_direction": "LT"}, jnp.less),
    ("compare", [X, ZERO], {"comparison_direction": "GE"}, jnp.greater_equal),
    ("select", [X[0] > 0, X, ZERO], {}, jnp.where),
    ("clamp", [ZERO, X, np.float32(1)], {}, lax.clamp),
    ("convert", [X], {"dtype": jnp.bfloat16}, lambda x: x.astype(jnp.bfloat16)),
    ("bitcast_convert", [X], {"dtype": np.uint8}, lambda x: lax.bitcast_convert_type(x, np.uint8)),
    ("bitcast_convert", [INTEGERS.astype(np.uint8)], {"dtype": np.int32}, lambda x: x.view(np.int32)[:, 0]),
    ("reduce_precision", [X], {"exponent_bits": 5, "mantissa_bits": 3}, lambda x: lax.reduce_precision(x, 5, 3)),
    ("iota", [], {"shape": [5], "dtype": np.int32, "iota_dimension": 0}, lambda: jnp.arange(5)),
    ("reshape", [X], {"shape": [2, 6]}, lambda x: x.reshape(2, 6)),
    ("transpose", [X], {"permutation": [1, 0]}, jnp.transpose),
    ("reverse", [X], {"dimensions": [0, 1]}, jnp.flip),
    ("broadcast", [X], {"broadcast_sizes": [2]}, lambda x: jnp.stack([x, x])),
    ("broadcast_in_dim", [X], {"shape": [3, 4, 1], "broadcast_dimensions": [0, 1]}, lambda x: x[..., None]),
    ("concatenate", [X, Y[:1], X], {"dimension": 0}, lambda *parts: jnp.concatenate(parts)),
    ("slice", [X], {"start_indices": [1, 0], "limit_indices": [3, 4], "strides": [1, 2]}, lambda x: x[1:, ::2]),
    ("dynamic_slice", [X, ONE, ONE], {"slice_sizes": [2, 2]}, lambda x, *at: lax.dynamic_slice(x, at, (2, 2))),
    ("dynamic_update_slice", [X[0], Y[0, :2], ONE], {}, lambda x, y, at: lax.dynamic_update_slice(x, y, [at])),
    (
        "pad",
        [X[0], ZERO],
        {"edge_padding_low": [1], "edge_padding_high": [2], "interior_padding": [1]},
        lambda x, fill: lax.pad(x, fill, [(1, 2, 1)]),
    ),
    ("gather", [X, INDICES], {**ROWS, "slice_sizes": [1, 4]}, lambda x, i: x[i[:, 0]]),
    ("scatter", [X, INDICES, Y[:2]], {**TO_ROWS, "index_vector_dim": 1}, lambda x, i, y: x.at[i[:, 0]].set(y)),
    (
        "scatter",
        [X, INDICES, Y[:2]],
        {**TO_ROWS, "index_vector_dim": 1, "combiner": "add"},
        lambda x, i, y: x.at[i[:, 0]].add(y),
    ),
    ("reduce", [X, ZERO], {"dimensions": [1], "combiner": "maximum"}, lambda x, _: x.max(1, initial=0)),
    ("reduce", [X, ZERO], {"dimensions": [0, 1], "combiner": "add"}, lambda x, _: x.sum()),
    (
        "reduce_window",
        [X, ZERO],
        {"window_dimensions": [1, 2], "combiner": "add"},
        lambda x, _: x[:, 1:] + x[:, :-1],
    ),
    ("sort", [X, INTEGERS], {}, lambda *operands: lax.sort(operands)),
    ("sort", [INTEGERS], {"dimension": 0, "descending": True}, lambda x: jnp.sort(x, 0, descending=True)),
    ("top_k", [X], {"k": 2}, lambda x: lax.top_k(x, 2)),
    ("dot", [X, Y[0]], {}, jnp.dot),
    ("dot", [INTEGERS.astype(np.int8), np.full(4, 100, np.int8)], {"dtype": np.int32}, lambda x, y: x @ jnp.int32(y)),
    (
        "dot_general",
        [X, Y],
        {"lhs_contracting_dimensions": [0], "rhs_contracting_dimensions": [0]},
        lambda x, y: x.T @ y,
    ),
    ("einsum", [X, Y], {"einsum_config": "ab,ab->a"}, jnp.vecdot),
    (
        "convolution",
        [normal(2, 3, 9), normal(4, 3, 2)],
        {**CHANNELS_FIRST, "window_strides": [2], "padding": [1, 0]},
        lambda x, kernel: lax.conv_general_dilated(x, kernel, [2], [(1, 0)]),
    ),
    ("cholesky", [POSITIVE], {"lower": True}, jnp.linalg.cholesky),
    (
        "triangular_solve",
        [POSITIVE, X],
        {"left_side": True, "lower": True, "unit_diagonal": False, "transpose_a": "NO_TRANSPOSE"},
        lambda a, b: jnp.linalg.solve(jnp.tril(a), b),
    ),
    ("fft", [COMPLEX], {"fft_type": "FFT", "fft_length": [4]}, jnp.fft.fft),
    ("fft", [X], {"fft_type": "RFFT", "fft_length": [3, 4]}, jnp.fft.rfft2),
    ("fft", [np.fft.rfft(X)], {"fft_type": "IRFFT", "fft_length": [4]}, jnp.fft.irfft),
    (
        "batch_norm_training",
        [X, Y[0], Y[1]],
        {"epsilon": 0.5, "feature_index": 1},
        lambda x, scale, offset: ((x - x.mean(0)) * lax.rsqrt(x.var(0) + 0.5) * scale + offset, x.mean(0), x.var(0)),
    ),
]


@pytest.mark.parametrize(("name", "inputs", "attributes", "function"), CASES, ids=[case[0] for case in CASES])
def test_op_matches_xla(name, inputs, attributes, function):
    expected = jax.tree.leaves(run_on("cpu", jax.jit(function), *inputs))
    actual = berth.run_op(name, *inputs, output_count=len(expected), **attributes)
    for result, wanted in zip(actual, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(result.astype(complex), wanted.astype(complex), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "message"),
    [
        ("AddV2", [X, X], {}, "no op named 'AddV2'"),
        ("while", [X], {}, "no op named 'while'"),
        ("add", [X], {}, "add: expected 2 inputs, got 1"),
        ("add", [X, INTEGERS], {}, "add: .*i32"),
        ("add", [X, X.T], {}, "do not broadcast"),
        ("add", [X, X], {"output_count": 2}, "has 1 output"),
        ("concatenate", [], {"dimension": 0}, "got none"),
        ("sort", [X], {"dimensions": 0}, "no attribute 'dimensions'(?s:.*)dimension, is_stable, descending"),
        ("convert", [X], {}, "'dtype'"),
        ("reshape", [X], {"shape": [-1]}, "negative size"),
        ("reshape", [X], {"shape": [5]}, "as many elements"),
        ("reduce", [X, ZERO], {"dimensions": [0], "combiner": "mean"}, "one of add, multiply"),
        ("reduce", [X, ZERO], {"dimensions": [0], "combiner": "xor"}, "reduce: .*f32"),
        ("top_k", [X], {"k": 5, "output_count": 2}, "top_k"),
    ],
)
def test_a_wrong_op_is_refused_with_the_reason(name, inputs, attributes, message):
    with pytest.raises(berth.Error, match=message):
        berth.run_op(name, *inputs, **attributes)


def test_changing_any_part_of_a_call_gives_a_result_or_a_clear_error():
    random = np.random.default_rng(0)
    arrays = [X, X[0], X[:0], ZERO, ONE, INTEGERS, COMPLEX, X > 0, normal(2, 3, 4)]
    values = [-1, 0, 1, 7, [], [0], [-1], [1, 1], [9, 0, 1], "", True, 0.5]
    structured = [case for case in CASES if case[2]]
    for _ in range(3000):
        cases = structured if random.random() < 0.7 else CASES
        name, inputs, attributes, _ = cases[random.integers(len(cases))]
        inputs, attributes = list(inputs), dict(attributes)
        changeable = sorted(attributes.keys() - {"dtype"})
        if changeable and random.random() < 0.5:
            attributes[random.choice(changeable)] = values[random.integers(len(values))]
        else:
            at = random.integers(len(inputs) + 1)
            inputs[at : at + 1] = [arrays[random.integers(len(arrays))]] * random.integers(2)
        code = "OK"
        try:
            berth.run_op(name, *inputs, **attributes)
        except berth.Error as error:
            code = error.code
        assert code in {"OK", "INVALID_ARGUMENT", "UNIMPLEMENTED"}, (name, [x.shape for x in inputs], attributes)
