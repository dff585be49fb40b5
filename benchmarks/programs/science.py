"""Simulations and solvers."""

import jax
import jax.numpy as jnp
from jax import lax

from programs.registry import benchmark


@benchmark()
def reaction_diffusion(draw):
    def laplacian(field):
        return sum(jnp.roll(field, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * field

    def step(fields, _):
        u, v = fields
        reaction = u * v * v
        return (
            u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
            v + 0.08 * laplacian(v) + reaction - 0.1 * v,
        ), None

    def evolve(u, v):
        return lax.scan(step, (u, v), length=30)[0]

    return evolve, (draw.uniform(500, 700, low=0.5), draw.uniform(500, 700, high=0.3))


@benchmark()
def wave_inversion_gradient(draw):
    def misfit(speed, pulse):
        def step(fields, _):
            before, now = fields
            padded = jnp.pad(now, 1)
            curvature = jnp.diff(padded, 2, axis=0)[:, 1:-1] + jnp.diff(padded, 2, axis=1)[1:-1]
            after = 2 * now - before + speed**2 * curvature
            return (now, after), after[3]

        return jnp.sum(lax.scan(step, (pulse, pulse), length=60)[1] ** 2)

    return jax.value_and_grad(misfit), (draw.uniform(150, 210, low=0.3, high=0.5), draw.normal(150, 210))


@benchmark()
def pair_potential_forces(draw):
    def energy(positions):
        gaps = positions[:, :, None] - positions[:, None, :]
        gaps -= 12 * jnp.sin(gaps * jnp.pi / 6) / (2 * jnp.pi)
        closeness = 1 / (jnp.sum(gaps * gaps, axis=0) + 1) ** 3
        return jnp.sum(jnp.triu(closeness * closeness - closeness, k=1))

    return jax.value_and_grad(energy), (draw.uniform(3, 1100, high=12),)


@benchmark(tolerance=1e-3)
def predator_prey_ensemble(draw):
    def trajectory(rates, start):
        def change(state):
            prey, predators = state
            return jnp.array([prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])])

        def midpoint_step(state, _):
            return state + 0.004 * change(state + 0.002 * change(state)), state[0]

        return lax.scan(midpoint_step, start, length=3000)[1][::100]

    return jax.vmap(trajectory), (draw.uniform(50, 4, low=0.5), draw.uniform(50, 2, low=0.5))


@benchmark(tolerance=1e-3)
def conjugate_gradients(draw):
    def solve(factor, right_side):
        return jax.scipy.sparse.linalg.cg(lambda x: factor.T @ (factor @ x) + 0.2 * x, right_side, maxiter=40)[0]

    return solve, (draw.layer(900, 700), draw.normal(700))
