"""Exports with symbolic shapes, which `berth run` compiles for the inputs that it is given."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from support import assert_succeeded, normal, run_berth, run_on


@pytest.fixture
def run_export(tmp_path):
    def run(function, shapes, *arguments):
        specifications = jax.export.symbolic_args_specs(arguments, shapes, constraints=["n >= 3"])
        exported = jax.export.export(jax.jit(function), platforms=["cpu"])(*specifications)
        (tmp_path / "model").write_bytes(exported.serialize())
        np.savez(tmp_path / "inputs", *arguments)
        return run_berth("run", "model", "--input", "inputs.npz", "--output", "out.npz", cwd=tmp_path)

    return run


def shape_dependent(x):
    n = x.shape[1]
    return (
        jnp.concatenate([x, x[:, 1:]], axis=1) / n,
        x.reshape(-1),
        jnp.cumsum(x, axis=1),
        *lax.top_k(x, n - 1),
        *lax.approx_min_k(x, n - 2),
        lax.rng_bit_generator(jnp.arange(4, dtype=np.uint32), x.shape)[1] % 1000,
        lax.scan(lambda total, column: (total + column, total), x[:, 0], x.T)[1],
    )


@pytest.mark.parametrize("shape", [(1, 3), (4, 7)])
def test_export_runs_at_any_size(run_export, tmp_path, shape):
    x = normal(*shape)
    assert_succeeded(run_export(shape_dependent, "b, n", x))
    with np.load(tmp_path / "out.npz") as results:
        for actual, expected in zip(results.values(), run_on("cpu", jax.jit(shape_dependent), x), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)


def test_broken_constraint_is_reported_with_its_numbers(run_export):
    process = run_export(jnp.add, ["n", "n"], normal(5), normal(8))
    assert process.returncode == 1
    assert "(= 8)" in process.stderr
    assert "(= 5)" in process.stderr


def test_sizes_are_verified_once_they_are_known(tmp_path):
    (tmp_path / "model").write_text("""
        func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
          %sorted:2 = "stablehlo.sort"(%a, %b) ({
          ^bb0(%p: tensor<f32>, %q: tensor<f32>, %r: tensor<f32>, %s: tensor<f32>):
            %less = stablehlo.compare LT, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
            stablehlo.return %less : tensor<i1>
          }) : (tensor<?xf32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
          return %sorted#1 : tensor<?xf32>
        }""")
    np.savez(tmp_path / "inputs", normal(900), normal(2))
    process = run_berth("run", "model", "--input", "inputs.npz", "--output", "out.npz", cwd=tmp_path)
    assert process.returncode == 1
    assert "stablehlo.sort" in process.stderr
