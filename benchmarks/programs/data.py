"""Sorting, scanning, gathering and scattering."""

import jax
import jax.numpy as jnp
from jax import lax

from programs.registry import benchmark


@benchmark()
def sort_and_bin(draw):
    def summarise(values):
        ordered = jnp.sort(values)
        bins = jnp.searchsorted(ordered[::5000], values)
        return ordered, jnp.bincount(bins, length=92)

    return summarise, (draw.normal(450_001),)


@benchmark()
def row_ranks(draw):
    def rank(scores):
        return jnp.argsort(scores, axis=1, descending=True), jnp.argmin(scores, axis=0)

    return rank, (draw.normal(700, 333),)


@benchmark()
def running_drawdown(draw):
    def drawdown(returns):
        level = jnp.cumsum(returns, axis=0)
        return jnp.max(lax.cummax(level, axis=0) - level, axis=0), level[-1]

    return drawdown, (draw.normal(3000, 900),)


@benchmark()
def leading_axis_moments(draw):
    def moments(frames):
        return frames.mean(axis=0), frames.std(axis=0), jnp.abs(frames).max(axis=(0, 2))

    return moments, (draw.normal(150, 110, 130),)


@benchmark()
def nearest_neighbours(draw):
    def search(queries, library):
        distances = jnp.sum(library**2, axis=1) - 2 * jnp.inner(queries, library)
        return -lax.top_k(-distances, 12)[0]

    return search, (draw.normal(150, 70), draw.normal(12_000, 70))


@benchmark(tolerance=5e-4)
def graph_attention_gradient(draw):
    def loss(weights, nodes, edges):
        senders, receivers = edges.T
        messages = nodes @ weights["message"].T
        affinity = jnp.exp(jnp.tanh(messages[senders] @ weights["from"] + messages[receivers] @ weights["to"]))
        totals = jnp.zeros(len(nodes)).at[receivers].add(affinity)
        shares = (affinity / totals[receivers])[:, None]
        return jnp.mean(jax.nn.elu(jnp.zeros_like(messages).at[receivers].add(shares * messages[senders])) ** 2)

    weights = {"message": draw.layer(20, 45), "from": draw.normal(20, scale=0.2), "to": draw.normal(20, scale=0.2)}
    return jax.value_and_grad(loss), (weights, draw.normal(9000, 45), draw.indices(70_000, 2, below=9000))
