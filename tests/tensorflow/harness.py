"""Exporting a function or a model, running it on Berth, and comparing the results."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

BERTH = Path(os.environ.get("BERTH_BUILD_DIR", Path(__file__).parents[2] / "build")) / "bin" / "berth"


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def uniform(*shape, low=0.1, high=0.9):
    return np.random.default_rng(shape).uniform(low, high, shape).astype(np.float32)


def integers(*shape, low=0, high=10, dtype=np.int32, seed=0):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def berth(*arguments, environment=None):
    command = [BERTH, *map(str, arguments)]
    variables = os.environ | (environment or {})
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False, timeout=300)


def try_run(model, inputs, *options, **keywords):
    np.savez("inputs.npz", **inputs)
    return berth("run", model, "--input", "inputs.npz", "--output", "outputs.npz", *options, **keywords)


def run(model, inputs, *options, **keywords):
    process = try_run(model, inputs, *options, **keywords)
    assert process.returncode == 0, process.stderr
    with np.load("outputs.npz") as outputs:
        return dict(outputs)


def failure(model, inputs, *options):
    """The message of a run that must fail, and leave no results."""
    Path("outputs.npz").unlink(missing_ok=True)
    process = try_run(model, inputs, *options)
    assert process.returncode == 1, process.stderr
    assert "advice:" in process.stderr
    assert not Path("outputs.npz").exists()
    return process.stderr


def assert_close(actual, expected, tolerance):
    """Floats must be within `tolerance` of the largest finite element of their tensor, and the rest equal."""
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        wanted = np.asarray(tensor)
        if np.issubdtype(wanted.dtype, np.inexact):
            allowed = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=allowed, strict=True, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, strict=True, err_msg=name)


def named(arrays):
    return {f"x{i}": np.asarray(array) for i, array in enumerate(arrays)}


def export(function, *arrays, tracked=None, open_axes=(), folder="model"):
    """Saves `function` with the inputs x0, x1... and the outputs y0, y1..., and returns that signature."""

    def spec(name, array):
        return tf.TensorSpec(
            [None if i in open_axes else size for i, size in enumerate(array.shape)], array.dtype, name
        )

    def flat(*inputs):
        return {f"y{i}": y for i, y in enumerate(tf.nest.flatten(function(*inputs)))}

    module = tf.Module()
    module.tracked = tracked
    specs = [spec(name, array) for name, array in named(arrays).items()]
    signature = tf.function(flat, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(module, folder, signature, tf.saved_model.SaveOptions(experimental_custom_gradients=False))
    return signature


def assert_runs_alike(signature, *arrays, tolerance=1e-5, folder="model"):
    inputs = named(arrays)
    assert_close(run(folder, inputs), signature(*map(tf.constant, inputs.values())), tolerance)


def assert_same(function, *arrays, tolerance=1e-5, **options):
    assert_runs_alike(export(function, *arrays, **options), *arrays, tolerance=tolerance)


def with_gradients(function):
    """Also returns the gradients of the float inputs, of a sum in which every element has its own weight."""

    def both(*inputs):
        floats = [x for x in inputs if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            outputs = tf.nest.flatten(function(*inputs))
            loss = tf.add_n([tf.reduce_sum(y * weights_like(y)) for y in outputs if y.dtype.is_floating])
        return outputs, [tf.convert_to_tensor(g) for g in tape.gradient(loss, floats) if g is not None]

    return both


def weights_like(y):
    return tf.reshape(tf.cast(tf.range(tf.size(y)) % 7 + 1, y.dtype), tf.shape(y))


def cases(table):
    """Runs a test for each entry of `table`, which maps a name to a function and its inputs."""
    entries = [pytest.param(function, arrays, id=name) for name, (function, *arrays) in table.items()]
    return pytest.mark.parametrize(("function", "arrays"), entries)
