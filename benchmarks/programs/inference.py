"""Inference and sampling."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import linalg, stats

from programs.registry import benchmark


@benchmark(tolerance=1e-3)
def langevin_chains(draw):
    def sample(seed, features, counts):
        def log_density(coefficients):
            log_rates = coefficients @ features
            return jnp.sum(counts * log_rates - jnp.exp(log_rates)) + stats.norm.logpdf(coefficients).sum()

        def move(position, key):
            noise = jax.random.normal(key, position.shape)
            return position + 2e-4 * jax.grad(log_density)(position) + 0.02 * noise, position

        def chain(key):
            return lax.scan(move, jnp.zeros(len(features)), jax.random.split(key, 300))[1]

        return jax.vmap(chain)(jax.random.split(jax.random.key(seed), 4))

    return sample, (draw.indices(below=1000), draw.normal(13, 700, scale=0.3), draw.indices(700, below=4))


@benchmark()
def mixture_fit(draw):
    def fit(points, centres):
        def improve(_, state):
            centres, spreads, shares = state
            fits = stats.norm.logpdf(points[:, None], centres, spreads).sum(axis=-1) + jnp.log(shares)
            membership = jax.nn.softmax(fits, axis=1)
            totals = membership.sum(axis=0)[:, None]
            centres = membership.T @ points / totals
            return centres, jnp.sqrt(membership.T @ points**2 / totals - centres**2), totals[:, 0] / len(points)

        return lax.fori_loop(0, 8, improve, (centres, jnp.ones_like(centres), jnp.ones(len(centres))))

    return fit, (draw.normal(9000, 6), draw.normal(11, 6, scale=0.5))


@benchmark(tolerance=1e-3)
def kernel_regression(draw):
    def matern(left, right):
        distance = jnp.sqrt(3 * jnp.sum((left - right) ** 2) + 1e-9)
        return (1 + distance) * jnp.exp(-distance)

    def covariance(rows, columns):
        return jax.vmap(lambda row: jax.vmap(lambda column: matern(row, column))(columns))(rows)

    def predict(known, values, wanted):
        factor = linalg.cholesky(covariance(known, known) + 0.3 * jnp.identity(len(known)))
        whitened = linalg.solve_triangular(factor, covariance(known, wanted), trans="T")
        return linalg.solve_triangular(factor, values, trans="T") @ whitened, 1 - jnp.sum(whitened**2, axis=0)

    return predict, (draw.normal(650, 5), draw.normal(650), draw.normal(210, 5))


@benchmark(tolerance=1e-3)
def hidden_markov_gradient(draw):
    def log_likelihood(tables, symbols):
        transitions, emissions = (jax.nn.log_softmax(table) for table in tables)

        def absorb(belief, symbol):
            return jax.nn.logsumexp(belief[:, None] + transitions, axis=0) + emissions[:, symbol], None

        return jax.nn.logsumexp(lax.scan(absorb, jnp.zeros(len(transitions)), symbols)[0])

    return jax.value_and_grad(log_likelihood), ((draw.normal(19, 19), draw.normal(19, 40)), draw.indices(600, below=40))


@benchmark()
def bootstrap_interval(draw):
    def interval(seed, values):
        resampled = jax.random.choice(jax.random.key(seed), values, (700, len(values)))
        return jnp.quantile(resampled.std(axis=1), np.array([0.025, 0.5, 0.975], np.float32))

    return interval, (draw.indices(below=1000), draw.normal(1500))
