"""Sequence models and dense networks."""

import jax
import jax.numpy as jnp
from jax import lax

from programs.registry import benchmark


def rms_norm(x):
    return x / jnp.sqrt(jnp.mean(jnp.square(x), axis=-1, keepdims=True) + 1e-6)


def rotate(x, positions):
    """Rotary position embedding, for x of shape [..., time, features]."""
    half = x.shape[-1] // 2
    angles = positions[:, None] * 10000.0 ** (-jnp.arange(half) / half)
    low, high = x[..., :half], x[..., half:]
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([low * cos - high * sin, low * sin + high * cos], axis=-1)


def llama_layer(draw, width, heads, hidden):
    projections = {name: draw.layer(width, width).reshape(heads, -1, width) for name in ("query", "key", "value")}
    dense = {"out": (width, width), "gate": (hidden, width), "up": (hidden, width), "down": (width, hidden)}
    return projections | {name: draw.layer(*shape) for name, shape in dense.items()}


def project(layer, x, positions):
    query, key, value = (jnp.einsum("tw,hfw->htf", rms_norm(x), layer[name]) for name in ("query", "key", "value"))
    return rotate(query, positions), rotate(key, positions), value


def attend_and_mix(layer, x, query, keys, values, visible):
    scores = query @ keys.swapaxes(1, 2) / query.shape[-1] ** 0.5
    attended = jax.nn.softmax(scores, where=visible) @ values
    x = x + attended.swapaxes(0, 1).reshape(x.shape) @ layer["out"].T
    normed = rms_norm(x)
    return x + (jax.nn.silu(normed @ layer["gate"].T) * (normed @ layer["up"].T)) @ layer["down"].T


def llama(layers, x):
    positions = jnp.arange(len(x))
    for layer in layers:
        x = attend_and_mix(layer, x, *project(layer, x, positions), positions[:, None] >= positions)
    return rms_norm(x)


@benchmark()
def llama_prefill(draw):
    return llama, ([llama_layer(draw, 320, 8, 864) for _ in range(4)], draw.normal(197, 320))


@benchmark()
def llama_decode(draw):
    steps, capacity = 24, 150

    def generate(layers, first):
        def next_token(position, state):
            x, cache = state
            for index, layer in enumerate(layers):
                query, key, value = project(layer, x, position[None])
                entry = jnp.stack([key, value])[None]
                cache = lax.dynamic_update_slice(cache, entry, (index, 0, 0, position, 0))
                x = attend_and_mix(layer, x, query, *cache[index], jnp.arange(capacity) <= position)
            return rms_norm(x), cache

        return lax.fori_loop(0, steps, next_token, (first, jnp.zeros((len(layers), 2, 8, capacity, 40))))

    return generate, ([llama_layer(draw, 320, 8, 864) for _ in range(4)], draw.normal(1, 320))


@benchmark(tolerance=5e-4)
def llama_gradient(draw):
    def loss(model, tokens):
        hidden = jax.vmap(lambda row: llama(model["layers"], model["embedding"][row]))(tokens[:, :-1])
        logits = hidden @ model["head"].T
        chosen = jnp.sum(logits * jax.nn.one_hot(tokens[:, 1:], logits.shape[-1]), axis=-1)
        return jnp.mean(jax.nn.logsumexp(logits, axis=-1) - chosen)

    layers = [llama_layer(draw, 96, 4, 264) for _ in range(3)]
    model = {"embedding": draw.normal(301, 96), "layers": layers, "head": draw.layer(301, 96)}
    return jax.value_and_grad(loss), (model, draw.indices(6, 101, below=301))


@benchmark()
def gru_gradient(draw):
    def loss(weights, sequences):
        def step(hidden, x):
            from_x, from_hidden = weights["input"] @ x, weights["hidden"] @ hidden
            reset, update = jax.nn.sigmoid(from_x[:2] + from_hidden[:2])
            hidden += update * (jnp.tanh(from_x[2] + reset * from_hidden[2]) - hidden)
            return hidden, weights["readout"] @ hidden

        forecasts = jax.vmap(lambda xs: lax.scan(step, jnp.zeros(90), xs[:-1])[1])(sequences)
        return jnp.mean((forecasts - sequences[:, 1:]) ** 2)

    weights = {
        "input": draw.layer(270, 21).reshape(3, 90, 21),
        "hidden": draw.layer(270, 90).reshape(3, 90, 90),
        "readout": draw.layer(21, 90),
    }
    return jax.value_and_grad(loss), (weights, draw.normal(12, 151, 21))


def perceptron(layers, x):
    for weight, bias in layers[:-1]:
        x = jnp.tanh(x @ weight.T + bias)
    weight, bias = layers[-1]
    return x @ weight.T + bias


def perceptron_layers(draw, *sizes):
    return [(draw.layer(sizes[i + 1], sizes[i]), draw.normal(sizes[i + 1], scale=0.1)) for i in range(len(sizes) - 1)]


@benchmark()
def autoencoder_adam(draw):
    def step(layers, mean, variance, x):
        loss, slope = jax.value_and_grad(lambda layers: jnp.mean((perceptron(layers, x) - x) ** 2))(layers)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slope)
        variance = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, variance, slope)
        layers = jax.tree.map(lambda w, m, v: w - 1e-3 * m / (jnp.sqrt(v) + 1e-8), layers, mean, variance)
        return loss, layers, mean, variance

    layers = perceptron_layers(draw, 600, 350, 30, 350, 600)
    mean = jax.tree.map(lambda w: draw.normal(*w.shape, scale=1e-3), layers)
    variance = jax.tree.map(lambda w: draw.uniform(*w.shape, low=1e-6, high=1e-5), layers)
    return step, (layers, mean, variance, draw.normal(100, 600))


@benchmark()
def clipped_example_gradients(draw):
    def clipped(layers, x, y):
        slope = jax.grad(lambda layers: jnp.sum((perceptron(layers, x) - y) ** 2))(layers)
        norm = jnp.sqrt(sum(jnp.vdot(g, g) for g in jax.tree.leaves(slope)))
        return jax.tree.map(lambda g: g / jnp.maximum(norm, 1), slope)

    def average(layers, xs, ys):
        return jax.tree.map(lambda g: g.mean(axis=0), jax.vmap(clipped, (None, 0, 0))(layers, xs, ys))

    return average, (perceptron_layers(draw, 75, 130, 130, 5), draw.normal(96, 75), draw.normal(96, 5))


@benchmark(tolerance=5e-4)
def physics_informed_gradient(draw):
    def residual(layers, point):
        curvature = jax.hessian(lambda point: perceptron(layers, point)[0])(point)
        return jnp.trace(curvature) + jnp.prod(jnp.sin(jnp.pi * point))

    def loss(layers, points):
        return jnp.mean(jax.vmap(residual, (None, 0))(layers, points) ** 2)

    return jax.value_and_grad(loss), (perceptron_layers(draw, 2, 50, 50, 50, 1), draw.uniform(1000, 2))
