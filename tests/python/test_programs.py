"""JAX's transformations and control flow, each compared with XLA:CPU."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from support import assert_same_as_xla, normal


def loss(weights, x):
    return jnp.sum(jnp.tanh(x @ weights["matrix"] + weights["bias"]) ** 2)


WEIGHTS = {"matrix": normal(7, 5), "bias": normal(5, seed=1)}


def test_jit():
    assert_same_as_xla(jax.jit(loss), WEIGHTS, normal(3, 7))


def test_grad():
    assert_same_as_xla(jax.jit(jax.value_and_grad(loss)), WEIGHTS, normal(3, 7))


def test_vmap_of_grad():
    assert_same_as_xla(jax.jit(jax.vmap(jax.grad(loss), in_axes=(None, 0))), WEIGHTS, normal(9, 7))


def test_eager_ops_and_their_gradient():
    def step_by_step(weights, x):
        x = jnp.concatenate([x[::-1], jnp.where(x > 0, x, 0.1)]).at[0, 1].add(2)
        return jax.grad(loss)(weights, x), x.argmax(axis=1), jnp.sort(x[0])

    assert_same_as_xla(step_by_step, WEIGHTS, normal(3, 7))


def test_scan_and_its_gradient():
    def total(decay, xs):
        last, history = lax.scan(lambda state, x: (jnp.sin(decay * state + x), state), jnp.zeros(4), xs)
        return last.sum() + history.mean()

    assert_same_as_xla(jax.jit(jax.value_and_grad(total, argnums=(0, 1))), np.float32(0.7), normal(20, 4))


@pytest.mark.parametrize("start", [1, 27])
def test_while_loop(start):
    def collatz_length(start):
        def step(state):
            number, length = state
            return jnp.where(number % 2 == 0, number // 2, 3 * number + 1), length + 1

        return lax.while_loop(lambda state: state[0] != 1, step, (start, 0))

    assert_same_as_xla(jax.jit(collatz_length), np.int32(start))


@pytest.mark.parametrize("choice", [0, 1, 5])
def test_cond_and_switch(choice):
    def choose(choice, x):
        return lax.cond(choice > 0, jnp.exp, jnp.cos, x), lax.switch(choice, [jnp.sin, jnp.abs, lambda x: x], x)

    assert_same_as_xla(jax.jit(choose), np.int32(choice), normal(6))


def test_random_numbers():
    def draw(seed):
        first, second, third = jax.random.split(jax.random.key(seed), 3)
        return jax.random.normal(first, (5, 7)), jax.random.randint(second, (9,), 0, 100), jax.random.bits(third, (3,))

    assert_same_as_xla(jax.jit(draw), np.uint32(42))


def test_programs_without_arguments_or_without_results():
    assert jax.jit(lambda: jnp.arange(3))().tolist() == [0, 1, 2]
    assert jax.jit(lambda x: None)(1.0) is None


def test_results_that_repeat_or_pass_through():
    assert_same_as_xla(jax.jit(lambda x: (x, *[x + 1] * 2, x[:0])), normal(4))


def test_tokens_pass_between_programs():
    token = jax.jit(lax.create_token)()
    token, doubled = jax.jit(lambda token, x: (lax.after_all(token, token), 2 * x))(token, 4)
    token.block_until_ready()
    assert doubled == 8


def test_threads_share_one_program():
    function = jax.jit(lambda x: (x @ x).sum())
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda value: float(function(np.full((128, 128), value, np.float32))), [1, 2, 4] * 30))
    assert sums == [128**3, 4 * 128**3, 16 * 128**3] * 30


def test_polynomial():
    # JAX 0.12 builds this from an op that is newer than the StableHLO which the plugin asks for.
    assert_same_as_xla(jax.jit(jnp.polyval), normal(4), normal(9, seed=1))


def test_compiled_program_reports_its_memory():
    compiled = jax.jit(lambda x: x.sum(axis=0)).lower(normal(10, 16)).compile()
    assert jax.profiler.device_memory_profile()
    memory = compiled.memory_analysis()
    assert (memory.argument_size_in_bytes, memory.output_size_in_bytes) == (640, 64)


def test_folding_keeps_a_subnormal_constant():
    least = jnp.finfo(jnp.bfloat16).smallest_subnormal
    result = jax.jit(lambda x: jnp.copysign(least, x))(np.array([1, -1], jnp.bfloat16))
    assert np.asarray(result).view(np.uint16).tolist() == [0x0001, 0x8001]


def test_approximate_top_k():
    assert_same_as_xla(jax.jit(lambda x: lax.approx_max_k(x, 3, reduction_dimension=0)), normal(20, 2))


def test_shard_map_on_one_device():
    def share(x):
        return lax.psum(x, "i") + lax.all_gather(x, "i", tiled=True) * lax.ppermute(x, "i", [(0, 0)])

    def mapped(x):
        mesh = jax.sharding.Mesh(list(x.devices()), "i")
        return jax.jit(jax.shard_map(share, mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P("i")))(x)

    assert_same_as_xla(mapped, normal(6))


def test_subnormals_are_flushed():
    assert_same_as_xla(jax.jit(jnp.ceil), np.full(1_000_000, 1e-40, np.float32))
