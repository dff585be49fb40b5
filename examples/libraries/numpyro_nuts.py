"""Samples the posterior of a linear regression with NumPyro's NUTS."""

import jax
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS


def model(x, y):
    slope = numpyro.sample("slope", distributions.Normal(0, 10))
    intercept = numpyro.sample("intercept", distributions.Normal(0, 10))
    noise = numpyro.sample("noise", distributions.HalfNormal(1))
    numpyro.sample("y", distributions.Normal(slope * x + intercept, noise), obs=y)


x, errors = np.random.default_rng(0).standard_normal((2, 200), np.float32)
sampler = MCMC(NUTS(model), num_warmup=500, num_samples=4000, progress_bar=False)
sampler.run(jax.random.key(0), x, 2 * x - 1 + 0.5 * errors)
for name, samples in sampler.get_samples().items():
    print(f"{name}: mean {samples.mean():.4f}, deviation {samples.std():.4f}")
