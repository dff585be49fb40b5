"""Linear algebra, checked in NumPy by what each decomposition must satisfy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
from jax.lax import linalg

from support import assert_succeeded, normal, run_berth, run_on

every_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
# A batch of tiny matrices, and one that is large enough for LAPACK's blocked routines.
every_size = pytest.mark.parametrize(("batch", "n"), [((40, 2), 3), ((), 150)], ids=["tiny", "blocked"])


@pytest.fixture(autouse=True)
def _with_64_bits():
    with jax.enable_x64():
        yield


def matrices(dtype, *shape, seed=0):
    real = normal(*shape, seed=seed)
    return (real + 1j * normal(*shape, seed=seed + 1) if np.issubdtype(dtype, np.complexfloating) else real).astype(
        dtype
    )


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def on_berth(function, *arguments, **options):
    return run_on("berth", jax.jit(lambda *arrays: function(*arrays, **options)), *arguments)


def assert_close(actual, expected):
    assert np.linalg.norm(actual - expected) <= 100 * np.finfo(actual.dtype).eps * np.linalg.norm(expected)


def assert_orthonormal(q):
    gram = adjoint(q) @ q
    assert_close(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape))


@every_dtype
@every_size
def test_lu(dtype, batch, n):
    a = matrices(dtype, *batch, n + 1, n)
    lu, _, permutation = on_berth(linalg.lu, a)
    lower = np.tril(lu, -1) + np.eye(n + 1, n, dtype=dtype)
    assert_close(lower @ np.triu(lu[..., :n, :]), np.take_along_axis(a, permutation[..., None], -2))


@every_dtype
@every_size
def test_qr(dtype, batch, n):
    a = matrices(dtype, *batch, n + 2, n)
    q, r = on_berth(linalg.qr, a)
    assert_orthonormal(q)
    assert_close(q @ np.triu(r), a)
    q, r, order = on_berth(linalg.qr, a, pivoting=True)
    assert_close(q @ np.triu(r), np.take_along_axis(a, order[..., None, :], -1))


@every_dtype
@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("transpose", [True, False])
def test_ormqr(dtype, left, transpose):
    a, c = matrices(dtype, 70, 70), matrices(dtype, 70, 70, seed=5)
    (reflectors, taus), _ = scipy.linalg.qr(a, mode="raw")
    q = on_berth(linalg.householder_product, reflectors, taus)
    assert_close(q, scipy.linalg.qr(a)[0])
    q = adjoint(q) if transpose else q
    assert_close(on_berth(linalg.ormqr, reflectors, taus, c, left=left, transpose=transpose), q @ c if left else c @ q)


@every_dtype
@every_size
@pytest.mark.parametrize("algorithm", [linalg.SvdAlgorithm.DEFAULT, linalg.SvdAlgorithm.QR])
def test_svd(dtype, batch, n, algorithm):
    a = matrices(dtype, *batch, n, n + 2)
    u, s, vt = on_berth(linalg.svd, a, full_matrices=False, algorithm=algorithm)
    assert_orthonormal(u)
    assert_close(u * s[..., None, :] @ vt, a)
    assert_close(on_berth(linalg.svd, a, compute_uv=False, algorithm=algorithm), s)


@every_dtype
@every_size
@pytest.mark.parametrize("lower", [True, False])
def test_hermitian_matrices(dtype, batch, n, lower):
    a = matrices(dtype, *batch, n, n)
    a = a + adjoint(a)
    triangle = np.tril(a) if lower else np.triu(a)
    v, w = on_berth(linalg.eigh, triangle, lower=lower, symmetrize_input=False)
    assert_orthonormal(v)
    assert_close(a @ v, v * w[..., None, :])
    _, d, e, _ = on_berth(linalg.tridiagonal, triangle, lower=lower)
    first = (0,) * len(batch)
    assert_close(w[first], scipy.linalg.eigvalsh_tridiagonal(d[first], e[first]))


@every_dtype
@every_size
def test_general_eigenproblems(dtype, batch, n):
    a = matrices(dtype, *batch, n, n)
    w, left, right = on_berth(linalg.eig, a)
    assert_close(a @ right, right * w[..., None, :])
    assert_close(adjoint(left) @ a, adjoint(left) * w[..., None])
    t, z = on_berth(linalg.schur, a)
    assert_close(z @ np.triu(t, -1) @ adjoint(z), a)
    h, q = on_berth(jax.scipy.linalg.hessenberg, a, calc_q=True)
    assert_close(q @ np.triu(h, -1) @ adjoint(q), a)


@every_dtype
@pytest.mark.parametrize("perturb_singular", [False, True])
def test_tridiagonal_solve(dtype, perturb_singular):
    below, diagonal, above = matrices(dtype, 3, 9)
    b = matrices(dtype, 9, 2, seed=3)
    x = on_berth(linalg.tridiagonal_solve, below, diagonal, above, b, perturb_singular=perturb_singular)
    assert_close((np.diag(below[1:], -1) + np.diag(diagonal) + np.diag(above[:-1], 1)) @ x, b)
    singular = on_berth(linalg.tridiagonal_solve, 0 * below, 0 * diagonal, above, b, perturb_singular=perturb_singular)
    assert np.isnan(singular[-1]).all() != perturb_singular


@every_dtype
@every_size
def test_cholesky_and_its_solves(dtype, batch, n):
    a, b = matrices(dtype, *batch, n, n), matrices(dtype, *batch, n, 70, seed=3)
    a = a @ adjoint(a) + n * np.eye(n, dtype=dtype)
    factor = on_berth(jnp.linalg.cholesky, a)
    assert_close(factor @ adjoint(factor), a)
    assert_close(a @ on_berth(lambda factor, b: jax.scipy.linalg.cho_solve((factor, True), b), factor, b), b)


@pytest.mark.parametrize("function", [jnp.linalg.svdvals, jnp.linalg.eigvals, jnp.linalg.eigvalsh])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_spoils_only_its_own_result(function, bad, capfd):
    a = normal(2, 4, 4)
    a[0] = bad
    values = on_berth(function, a)
    assert np.isnan(values[0]).all()
    assert np.isfinite(values[1]).all()
    assert capfd.readouterr() == ("", "")


def test_empty_matrices():
    assert on_berth(jnp.linalg.eigvalsh, normal(2, 0, 0)).shape == (2, 0)
    assert on_berth(jnp.linalg.inv, normal(0, 3, 3)).shape == (0, 3, 3)
    np.testing.assert_array_equal(on_berth(linalg.lu, normal(3, 0))[2], [0, 1, 2])


def test_a_call_with_the_wrong_sizes_is_refused():
    results = [jax.ShapeDtypeStruct((4, 4), np.float32), jax.ShapeDtypeStruct((2,), np.float32)]
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"result 1 must be tensor<4xf32>, got tensor<2xf32>"):
        on_berth(jax.ffi.ffi_call("lapack_sgeqrf_ffi", results), normal(4, 4))


def test_the_calls_that_xla_defines():
    a = normal(2, 5, 3)
    results = [jax.ShapeDtypeStruct(a.shape, a.dtype), jax.ShapeDtypeStruct((2, 3), a.dtype)]
    reflectors, taus = on_berth(jax.ffi.ffi_call("Qr", results), a)
    q = on_berth(jax.ffi.ffi_call("ProductOfElementaryHouseholderReflectors", results[0]), reflectors, taus)
    assert_close(q @ np.triu(reflectors[:, :3]), a)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("sizes", ["2, 6, 6", "b, n, n"])
def test_a_file_exported_for_the_cpu(dtype, sizes, tmp_path):
    def function(a):
        return jnp.linalg.cholesky(a), jnp.linalg.cholesky(-a), jnp.linalg.solve(a, a * a), jnp.linalg.eigvalsh(a)

    a = matrices(dtype, 2, 6, 6)
    a = a @ adjoint(a) + 6 * np.eye(6, dtype=dtype)
    signature = jax.ShapeDtypeStruct(jax.export.symbolic_shape(sizes), dtype)
    exported = jax.export.export(jax.jit(function), platforms=["cpu"])(signature)
    assert all(name in exported.mlir_module() for name in ("potrf_ffi", "trsm_ffi", "getrf_ffi"))
    (tmp_path / "model").write_bytes(exported.serialize())
    np.save(tmp_path / "a.npy", a)
    assert_succeeded(run_berth("run", "model", "--input", "a.npy", "--output", "out.npz", cwd=tmp_path))
    factor, failed, solution, eigenvalues = np.load(tmp_path / "out.npz").values()
    assert_close(factor, np.linalg.cholesky(a))
    assert np.isnan(failed[:, -1]).all()
    assert_close(solution, np.linalg.solve(a, a * a))
    assert_close(eigenvalues, np.linalg.eigvalsh(a))
