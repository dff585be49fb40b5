"""shard_map and pmap, beside XLA:CPU, and what happens when a device fails."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.errors import JaxRuntimeError
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from support import assert_succeeded, normal, run_python

BOTH = PartitionSpec(("a", "b"))


def mapped(function, platform="berth", shape=(2, 3)):
    mesh = Mesh(np.reshape(jax.devices(platform)[: np.prod(shape)], shape), ("a", "b"))
    sharded = jax.jit(jax.shard_map(function, mesh=mesh, in_specs=BOTH, out_specs=BOTH, check_vma=False))
    return lambda x: sharded(jax.device_put(x, NamedSharding(mesh, BOTH)))


COLLECTIVES = {
    "psum": lax.psum,
    "psum_of_much": lambda x, axis: lax.psum(jnp.tile(x, (101, 11)).ravel()[1:], axis)[None, -999:],
    "psum_of_bfloat16": lambda x, axis: lax.psum(x.round().astype(jnp.bfloat16), axis).astype(jnp.float32),
    "pmax": lambda x, axis: lax.pmax((x * 9).astype(jnp.int8), axis),
    "all_gather": lambda x, axis: lax.all_gather(x, axis, axis=1, tiled=True),
    "psum_scatter": lambda x, axis: lax.psum_scatter(x * (1 + 1j), axis, scatter_dimension=1, tiled=True),
    "all_to_all": lambda x, axis: lax.all_to_all(x, axis, 1, 0, tiled=True),
    # JAX wants this one's axes in the mesh's order.
    "ppermute": lambda x, axis: lax.ppermute(x, tuple(sorted(axis)), [(0, 1)]) + lax.axis_index(axis),
    "in_a_loop": lambda x, axis: lax.fori_loop(0, 50, lambda _, x: jnp.tanh(x - lax.pmean(x, axis)), x),
}


@pytest.mark.parametrize("axis", ["a", "b", ("b", "a")], ids=str)
@pytest.mark.parametrize("name", COLLECTIVES)
def test_collective_matches_xla(name, axis):
    actual, expected = (mapped(lambda x: COLLECTIVES[name](x, axis), p)(normal(36, 6)) for p in ("berth", "cpu"))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)


def test_groups_of_unequal_sizes():
    sums = mapped(lambda x: lax.psum(x, "b", axis_index_groups=[[0, 3, 4], [2], [1, 5]]), shape=(1, 6))(np.arange(6))
    assert sums.tolist() == [7, 6, 2, 7, 7, 6]


def test_every_device_gets_the_same_bits():
    rows = np.asarray(jax.pmap(lambda x: lax.psum(x, "i"), "i")(normal(12, 30000)))
    assert (rows == rows[0]).all()


def test_a_callback_runs_once_outside_shard_map_and_on_each_device_inside():
    seen = []
    x = mapped(lambda x: (jax.debug.callback(lambda x: seen.append(x.tolist()), x), x)[1])(np.arange(6))
    assert sorted(seen) == [[i] for i in range(6)]
    seen.clear()
    doubled = jax.jit(lambda x: jax.pure_callback(lambda x: (seen.append(x.tolist()), 2 * x)[1], x, x) + x)(x)
    assert seen == [list(range(6))]
    assert doubled.tolist() == list(range(0, 18, 3))


def test_a_callback_may_compute_under_the_callers_mesh():
    with jax.set_mesh(jax.make_mesh((2,), ("a",))):
        rows = PartitionSpec("a")
        add_one = jax.shard_map(lambda x: jax.pure_callback(lambda x: x + 1, x, x), in_specs=rows, out_specs=rows)
        assert add_one(jax.device_put(np.arange(4), rows)).tolist() == [1, 2, 3, 4]


def test_an_error_on_one_device_ends_the_others():
    def check(x):
        if x[0] == 4:
            raise ValueError("four is unlucky")
        return x

    total = mapped(lambda x: lax.psum(jax.pure_callback(check, x, x), ("a", "b")))
    with pytest.raises(JaxRuntimeError, match=r"(?s)cpu:4.*four is unlucky"):
        total(np.arange(6))
    assert total(np.ones(6, int)).tolist() == [6] * 6


def test_a_collective_that_one_device_skips_is_an_error():
    skipping = mapped(lambda x: lax.cond(lax.axis_index("a") == 0, lambda: lax.psum(x, "a"), lambda: x), shape=(2, 1))
    with pytest.raises(JaxRuntimeError, match="cpu:0 waits for cpu:1 in a collective, which has ended"):
        skipping(np.arange(2))


def test_threads_share_a_program():
    total = mapped(lambda x: lax.psum(x, ("a", "b")))
    with ThreadPoolExecutor(4) as threads:
        sums = list(threads.map(lambda i: total(np.full(6, i)).tolist(), range(100)))
    assert sums == [[6 * i] * 6 for i in range(100)]


def test_donated_shards_are_reused():
    x = mapped(lambda x: x)(normal(6, 100))
    addresses = [shard.data.unsafe_buffer_pointer() for shard in x.addressable_shards]
    y = jax.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert x.is_deleted()
    assert [shard.data.unsafe_buffer_pointer() for shard in y.addressable_shards] == addresses


@pytest.mark.skipif(jax.__version_info__ >= (0, 12), reason="this JAX always uses Shardy")
def test_shardings_without_shardy():
    source = """
        import jax, numpy as np
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

        mesh = Mesh(np.reshape(jax.devices(), (2, 4)), ("a", "b"))
        x = np.arange(64.0).reshape(8, 8)

        @jax.jit
        def f(x):
            y = jax.lax.with_sharding_constraint(x @ x.T, NamedSharding(mesh, P(None, "a")))
            jax.debug.print("once")
            return jax.shard_map(lambda y: jax.lax.psum(y, "b"), mesh=mesh, in_specs=P("b"), out_specs=P())(y), x + 1

        sharded = jax.device_put(x, NamedSharding(mesh, P("b", "a")))
        assert "mhlo.sharding" in f.lower(sharded).as_text()
        total, successor = f(sharded)
        np.testing.assert_allclose(total, (x @ x.T).reshape(4, 2, 8).sum(0))
        assert successor.sharding.is_equivalent_to(sharded.sharding, 2)
    """
    process = run_python(source, BERTH_CPU_DEVICES="8", JAX_USE_SHARDY_PARTITIONER="0")
    assert_succeeded(process)
    assert process.stdout == "once\n"


def test_a_fully_sharded_step_stays_under_a_cap_that_its_weights_exceed():
    source = """
        import jax, numpy as np, pytest

        rng = np.random.default_rng(0)
        weights = [rng.normal(0, 1 / 20, (512, 512)).astype(np.float32) for _ in range(16)]
        x = rng.normal(size=(8, 512)).astype(np.float32)

        def loss(weights, x):
            for w in weights:
                x = jax.numpy.tanh(x @ w)
            return (x**2).mean()

        step = jax.jit(lambda weights, x: [w - g for w, g in zip(weights, jax.grad(loss)(weights, x))])
        rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), ("x",)), jax.P("x"))
        expected = step(*jax.device_put((weights, x), jax.devices("cpu")[0]))
        np.testing.assert_allclose(step(*jax.device_put((weights, x), rows)), expected, atol=1e-5)
        with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED: cpu:0 has no room"):
            jax.device_put(weights, jax.devices()[0])
    """
    assert_succeeded(run_python(source, JAX_PLATFORMS="berth,cpu", BERTH_CPU_DEVICES="8", BERTH_CPU_MEMORY="10M"))
