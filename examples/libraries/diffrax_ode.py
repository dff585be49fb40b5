"""Solves the predator and prey equations with Diffrax, and differentiates the solution by their rates."""

import diffrax
import jax
import jax.numpy as jnp


def change(_time, populations, rates):
    prey, predators = populations
    return jnp.stack([prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])])


def final_prey(rates):
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(change),
        diffrax.Tsit5(),
        t0=0,
        t1=10,
        dt0=0.1,
        y0=jnp.array([10.0, 5.0]),
        args=rates,
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
    )
    return solution.ys[-1, 0]


prey, gradient = jax.jit(jax.value_and_grad(final_prey))(jnp.array([1.1, 0.4, 0.1, 0.4]))
print("prey at the end:", prey)
print("its gradient:", *gradient)
