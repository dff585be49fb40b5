"""The CHLO functions, run from text and compared with NumPy and SciPy in a wider type."""

import math

import numpy as np
import pytest
from scipy import special

from support import assert_succeeded, run_berth

NAMES = {np.float32: "f32", np.float64: "f64", np.complex64: "complex<f32>", np.complex128: "complex<f64>"}
MAGNITUDES = np.concatenate([np.geomspace(1e-30, 1e30, 200), np.linspace(0, 30, 1201), 1 - np.geomspace(1e-15, 1, 99)])
REALS = np.concatenate([MAGNITUDES, -MAGNITUDES, [np.inf, -np.inf, np.nan]])


@pytest.fixture
def evaluate(tmp_path):
    def run(name, *arguments):
        tensor = f"tensor<?x{NAMES[arguments[0].dtype.type]}>"
        values = [f"%x{i}" for i in range(len(arguments))]
        (tmp_path / "model.mlir").write_text(f"""
            func.func @main({", ".join(f"{value}: {tensor}" for value in values)}) -> {tensor} {{
              %y = "chlo.{name}"({", ".join(values)}) : ({", ".join([tensor] * len(values))}) -> {tensor}
              return %y : {tensor}
            }}""")
        np.savez(tmp_path / "inputs", *arguments)
        assert_succeeded(run_berth("run", "model.mlir", "--input", "inputs.npz", "--output", "y.npy", cwd=tmp_path))
        return np.load(tmp_path / "y.npy")

    return run


def assert_accurate(actual, reference, *arguments, epsilons, absolute=0.0):
    limits = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        expected = reference(*(x.astype(np.result_type(x, np.float64)) for x in arguments)).astype(actual.dtype)
    np.testing.assert_allclose(actual, expected, rtol=epsilons * limits.eps, atol=max(absolute, 4 * limits.tiny))


HYPERBOLIC_AND_INVERSE = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "cosh": np.cosh,
    "sinh": np.sinh,
}


def erfc(x):
    """SciPy's own loses digits in the tail."""
    return np.vectorize(math.erfc)(x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*HYPERBOLIC_AND_INVERSE, "erfc", "erf_inv", "bessel_i1e"])
def test_real_function(evaluate, name, dtype):
    reference = (HYPERBOLIC_AND_INVERSE | {"erfc": erfc, "erf_inv": special.erfinv, "bessel_i1e": special.i1e})[name]
    x = REALS.astype(dtype)
    assert_accurate(evaluate(name, x), reference, x, epsilons=12 if name == "bessel_i1e" else 4)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", HYPERBOLIC_AND_INVERSE)
def test_complex_function(evaluate, name, dtype):
    sizes = [1e-20, 1e-3, 0.4, 0.999, 1.001, 3, 25, *([1e30] if name.startswith("a") else [])]
    parts = np.concatenate([sizes, np.negative(sizes)])
    z = (parts[:, None] + 1j * parts).ravel().astype(dtype)
    assert_accurate(evaluate(name, z), HYPERBOLIC_AND_INVERSE[name], z, epsilons=4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gamma_functions(evaluate, dtype):
    """Around their zeros the error is small beside 1, and not beside the value."""
    # SciPy's digamma loses digits next to the poles, so these keep away from them.
    between_poles = np.add.outer(np.arange(-20, 20), [0.2, 0.35, 0.5, 0.8]).ravel()
    x = np.concatenate([np.geomspace(1e-20, 1e20, 99), between_poles]).astype(dtype)
    assert_accurate(evaluate("lgamma", x), special.gammaln, x, epsilons=4, absolute=2e-14)
    assert_accurate(evaluate("digamma", x), special.digamma, x, epsilons=16, absolute=2e-14)
    poles = np.array([0, -1, -7], dtype)
    assert np.isposinf(evaluate("lgamma", poles)).all()
    assert np.isnan(evaluate("digamma", poles)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zeta_and_polygamma(evaluate, dtype):
    s, q = (
        grid.ravel().astype(dtype) for grid in np.meshgrid([0.5, 1, 1.01, 2, 3.5, 9, 40], np.geomspace(0.2, 90, 20))
    )
    assert_accurate(evaluate("zeta", s, q), special.zeta, s, q, epsilons=64)
    n = np.floor(np.minimum(s, 6))
    assert_accurate(evaluate("polygamma", n, q), special.polygamma, n, q, epsilons=64, absolute=2e-14)
