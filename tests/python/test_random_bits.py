"""The generators that StableHLO has as ops."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from support import run_on


def assert_same_bits_as_xla(function, *arguments):
    results = [run_on(platform, jax.jit(function), *arguments) for platform in ("berth", "cpu")]
    jax.tree.map(lambda actual, expected: np.testing.assert_array_equal(actual, expected, strict=True), *results)


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
def test_bit_generator(algorithm):
    cases = [*itertools.product([(), (3, 5), (3, 4)], [np.uint32, np.uint64]), ((7,), np.uint8), ((0,), np.uint32)]

    def generate(key):
        return [lax.rng_bit_generator(key, shape, dtype, algorithm) for shape, dtype in cases]

    # The counter is about to carry into its next word.
    with jax.enable_x64():
        assert_same_bits_as_xla(generate, np.array([1, 2, 2**32 - 2, 2**32 - 1], np.uint32))


def test_rbg_keys():
    def draw(seed):
        return jax.random.bits(jax.random.fold_in(jax.random.key(seed, impl="unsafe_rbg"), 3), (5, 9))

    assert_same_bits_as_xla(draw, np.int32(7))


def test_uniform_is_new_in_every_round_and_call():
    def step(_, low):
        return None, lax.rng_uniform(low, 5.0, (4000,))

    draw = jax.jit(lambda: lax.scan(step, None, jnp.full(2, 3.0))[1])
    draws = np.concatenate([draw(), draw()])
    assert 3 <= draws.min() < 3.01
    assert 4.99 < draws.max() < 5
    np.testing.assert_allclose(draws.mean(axis=1), 4, atol=0.05)
    np.testing.assert_allclose(np.corrcoef(draws), np.eye(4), atol=0.08)


def test_uniform_integers():
    assert set(lax.rng_uniform(np.int32(-2), np.int32(3), (500,)).tolist()) == {-2, -1, 0, 1, 2}
