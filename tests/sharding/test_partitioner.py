"""However its operands and results are sharded, an op gives what it gives on one device."""

import math
import os
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from support import normal

# SHARDING_TRIALS=100 tries more shardings of each program.
TRIALS = int(os.environ.get("SHARDING_TRIALS", "4"))
MESH_SHAPES = [(2,), (4,), (2, 2), (3, 2), (2, 2, 2), (2, 4), (6, 2)]


def indices(*shape, below):
    """Some are out of range on either side."""
    return np.random.default_rng(1).integers(-below - 2, below + 2, shape, dtype=np.int32)


def convolve(x, kernel, strides=(1, 1), padding="SAME", **options):
    return lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"), **options)


def attention(x, w):
    q, k, v = (part.reshape(4, 6, 2, 4) for part in jnp.split(x @ w, 3, -1))
    weights = jax.nn.softmax(jnp.where(jnp.tri(6, dtype=bool), jnp.einsum("bqhd,bkhd->bhqk", q, k) / 9, -1e9))
    return jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape)


def recurrence(xs, w):
    return lax.scan(lambda h, x: (jnp.tanh(h @ w / 4 + x), h.sum(0)), jnp.zeros_like(xs[0]), xs)


MATRIX, CUBE, IMAGES = normal(12, 8), normal(4, 6, 8, seed=1), normal(2, 12, 8, 4, seed=2)
PROGRAMS = {
    "elementwise": (lambda a, b: jnp.where(a > b, a * b, jnp.sin(a)), MATRIX, normal(12, 8, seed=3)),
    "broadcast": (lambda a, b: a[:, None] + b[:, 0, None], MATRIX, normal(5, 3)),
    "iota": (lambda a: a * jnp.arange(8) + jnp.arange(12)[:, None], MATRIX),
    "transpose": (lambda a: a.transpose(2, 0, 1), CUBE),
    "reshape": (lambda a: (a.reshape(24, 8), a.reshape(2, 12, 2, 4), a.reshape(3, 64), a.reshape(6, 4, 8)), CUBE),
    "odd_sizes": (lambda a, b: ((a @ b).sum(0), (a @ b).max(), (a * 2).reshape(-1)), normal(7, 5), normal(5, 9)),
    "product": (lambda a, b: a @ b, MATRIX, normal(8, 6)),
    "sum_of_products": (lambda a, b: (a @ b + (a * a) @ b).T - (b.T @ a.T), MATRIX, normal(8, 6)),
    "batched_product": (lambda a, b: jnp.einsum("bik,bjk->bij", a, b), CUBE, normal(4, 12, 8)),
    "reductions": (lambda a: (a.sum(1), a.max((0, 2)), a.prod(0), (a > 2).any(1), a.mean()), CUBE),
    "reduction_from_one": (lambda a: lax.reduce(a, np.float32(1), lax.add, (0,)), MATRIX),
    "argmax": (lambda a: (a.round().argmax(0), a.round().argmin()), MATRIX),
    "narrow_types": (lambda a: (a.astype(jnp.int8).sum(0, dtype=jnp.int8), a.astype(jnp.bfloat16).max(1)), MATRIX),
    "complex": (lambda a: ((a * (1 + 2j)).sum(0), jnp.fft.rfft(a), (a + 1j)[3]), MATRIX),
    "slices": (lambda a: (a[1:], a[2:11:3, 1:7], a[5], a[:, -1], a[:3]), MATRIX),
    "stencil": (lambda a: a[2:, 1:-1] + a[:-2, 1:-1] - a[1:-1, 2:] * a[1:-1, :-2], MATRIX),
    "roll": (lambda a: (jnp.roll(a, 1, 0), jnp.roll(a, -3, 1), jnp.concatenate([a, a * 2, a[:2]])), MATRIX),
    "pad": (lambda a: (lax.pad(a, 7.0, [(2, 1, 0), (-1, 3, 0)]), lax.pad(a, 1.0, [(9, 30, 0), (0, 0, 1)])), MATRIX),
    "reverse": (lambda a, b: (a[::-1, ::-1], b[::-1]), MATRIX, normal(7, 4)),
    "dynamic_slice": (lambda a, i: (a[i[0]], lax.dynamic_slice(a, i, (3, 1))), MATRIX, np.array([7, 20], np.int32)),
    "dynamic_update": (
        lambda a, i: [
            lax.dynamic_update_slice(a, -a[:rows, :columns], i) for rows, columns in [(1, 8), (1, 1), (3, 2)]
        ],
        MATRIX,
        np.array([7, 20], np.int32),
    ),
    "gather": (lambda a, i: (a[i], a[:, i], a[i, i[::-1]], a.at[i].get(mode="clip")), MATRIX, indices(4, 6, below=12)),
    "batched_gather": (lambda a, i: jnp.take_along_axis(a, i, 1, mode="clip"), MATRIX, indices(12, 4, below=8)),
    "scatter": (
        lambda a, i, u: (
            a.at[i].add(u),
            a.at[i].max(u),
            a.at[i, i[::-1]].add(1.0),
            a.at[jnp.arange(4) * 3].set(u[:, 0]),
        ),
        MATRIX,
        indices(4, 6, below=12),
        CUBE,
    ),
    "convolution": (convolve, IMAGES, normal(3, 2, 4, 6)),
    "strided_convolution": (
        lambda x, k: convolve(x, k, (2, 3), [(3, 0), (-1, 2)], rhs_dilation=(2, 1), feature_group_count=2),
        IMAGES,
        normal(3, 2, 2, 6),
    ),
    "convolution_gradient": (jax.grad(lambda x, k: (convolve(x, k) ** 2).mean(), (0, 1)), IMAGES, normal(3, 3, 4, 2)),
    "pooling": (
        jax.value_and_grad(
            lambda x: (lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 2, 1), (1, 2, 1, 1), "SAME")).sum()
        ),
        IMAGES,
    ),
    "sorting": (lambda a: (jnp.sort(a, 0), lax.top_k(a, 3), jnp.cumsum(a, 1), jax.scipy.special.erf(a)), MATRIX),
    "linear_algebra": (lambda a: jnp.linalg.solve(a @ a.mT + 9 * jnp.eye(6), a), CUBE),
    "random": (lambda a: a + jax.random.normal(jax.random.key(0), a.shape), MATRIX),
    "branch": (lambda a: lax.cond(a.sum() > 0, lambda: a @ a.T @ a, lambda: a - a.mean(0)), MATRIX),
    "loop_gradient": (jax.grad(lambda xs, w: recurrence(xs, w)[1].sum(), (0, 1)), CUBE, normal(8, 8)),
    "attention_gradient": (jax.grad(lambda x, w: (attention(x, w) ** 2).mean(), (0, 1)), CUBE, normal(8, 24)),
    "empty": (lambda a: (a[:0] + 1, a[:0].sum(0)), MATRIX),
}


def random_mesh(rng, count):
    shape = rng.choice([sizes for sizes in MESH_SHAPES if math.prod(sizes) == count])[:: rng.choice([1, -1])]
    return Mesh(np.reshape(jax.devices()[:count], shape), tuple("xyz"[: len(shape)]))


def random_sharding(rng, mesh, shape, must_divide):
    axes = [() for _ in shape]
    for name in rng.sample(mesh.axis_names, len(mesh.axis_names)) if shape else ():
        dim = rng.randrange(len(shape))
        parts = math.prod(mesh.shape[axis] for axis in (*axes[dim], name))
        if rng.random() < 0.85 and (shape[dim] % parts == 0 or not must_divide):
            axes[dim] += (name,)
    return NamedSharding(mesh, PartitionSpec(*axes))


@pytest.mark.parametrize("name", PROGRAMS)
def test_any_sharding_gives_the_result_of_one_device(name):
    function, *arguments = PROGRAMS[name]
    function = jax.jit(function)
    expected = jax.tree.leaves(function(*arguments))
    for trial in range(TRIALS):
        rng = random.Random(f"{name} {trial}")
        mesh = random_mesh(rng, math.prod(rng.choice(MESH_SHAPES)))
        # JAX cannot name a sharding that Berth chooses from several meshes, so the results are then given theirs.
        mixes_meshes = trial % 2 == 1

        def sharding_for(x, must_divide=True):
            return random_sharding(rng, random_mesh(rng, mesh.size) if mixes_meshes else mesh, x.shape, must_divide)

        def constrain(x):
            return lax.with_sharding_constraint(x, sharding_for(x, must_divide=False)) if rng.random() < 0.4 else x

        def constrained(*arguments):
            return [constrain(x) for x in jax.tree.leaves(function(*map(constrain, arguments)))]

        sharded = jax.jit(constrained, out_shardings=[sharding_for(x) for x in expected] if mixes_meshes else None)
        results = sharded(*(jax.device_put(x, sharding_for(x)) for x in arguments))
        for actual, wanted in zip(results, expected, strict=True):
            # Every copy counts, and not only the one that NumPy would read.
            for shard in actual.addressable_shards:
                got, part = np.asarray(shard.data), np.asarray(wanted)[shard.index]
                assert got.dtype == part.dtype
                np.testing.assert_allclose(got + 0.0, part + 0.0, rtol=2e-5, atol=2e-5, err_msg=f"trial {trial}")
