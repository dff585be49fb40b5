"""Tiny arrays, where the cost of each op and of each call is all there is."""

import jax
import jax.numpy as jnp
from jax import lax

from programs.registry import benchmark


@benchmark()
def single_call(draw):
    def cosine(left, right):
        return left @ right / (jnp.linalg.norm(left) * jnp.linalg.norm(right))

    return cosine, (draw.uniform(37), draw.uniform(37))


@benchmark()
def robot_arm_jacobian(draw):
    def hand_position(angles):
        pose = jnp.identity(4)
        for index, angle in enumerate(angles):
            a, b = index % 3, (index + 1) % 3
            cos, sin = jnp.cos(angle), jnp.sin(angle)
            joint = jnp.identity(4).at[a, a].set(cos).at[a, b].set(-sin).at[b, a].set(sin).at[b, b].set(cos)
            pose = pose @ joint.at[a, 3].set(0.1)
        return pose[:3, 3]

    return jax.jacfwd(hand_position), (draw.normal(27),)


@benchmark(tolerance=1e-3)
def kalman_filter(draw):
    def track(dynamics, sensor, readings):
        def update(estimate, reading):
            mean, spread = estimate
            mean, spread = dynamics @ mean, dynamics @ spread @ dynamics.T + 0.01 * jnp.identity(3)
            gain = spread @ sensor / (sensor @ spread @ sensor + 0.5)
            mean += gain * (reading - sensor @ mean)
            return (mean, spread - jnp.outer(gain, sensor @ spread)), mean

        return lax.scan(update, (jnp.zeros(3), jnp.identity(3)), readings)[1]

    return track, (draw.uniform(3, 3, high=0.3), draw.normal(3), draw.normal(7000))


@benchmark()
def record_highs(draw):
    def count_records(values):
        def visit(state):
            index, highest, records = state
            return index + 1, jnp.maximum(highest, values[index]), records + (values[index] > highest)

        return lax.while_loop(lambda state: state[0] < len(values), visit, (0, -jnp.inf, 0))[1:]

    return count_records, (draw.normal(1_000_003),)


@benchmark()
def unrolled_likelihood_gradient(draw):
    def surprise(parameters, returns):
        floor, shock, memory = parameters
        variance, total = 1.0, 0.0
        for value in returns:
            total += jnp.log(variance) + value**2 / variance
            variance = floor + shock * value**2 + memory * variance
        return total

    return jax.value_and_grad(surprise), (draw.uniform(3, low=0.2, high=0.4), draw.normal(60))


@benchmark()
def unrolled_sweeps(draw):
    def relax(couplings, spins):
        for _ in range(3):
            for site in range(len(spins)):
                spins = spins.at[site].set(jnp.tanh(couplings[site] @ spins + 0.1))
        return spins

    return relax, (draw.layer(22, 22), draw.normal(22))
