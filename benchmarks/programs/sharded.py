"""Programs for two devices."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from programs.language import rms_norm
from programs.registry import benchmark

WIDTH, HEADS, HIDDEN, LAYERS, VOCABULARY = 256, 8, 768, 4, 1024


def place(array, *axes):
    return jax.device_put(array, NamedSharding(Mesh(np.array(jax.devices()[:2]), ("device",)), PartitionSpec(*axes)))


def draw_layer(draw):
    heads = {name: draw.layer(WIDTH, WIDTH).reshape(HEADS, -1, WIDTH) for name in ("query", "key", "value", "out")}
    return heads | {"up": draw.layer(HIDDEN, WIDTH), "down": draw.layer(WIDTH, HIDDEN).T}


def logits(model, tokens):
    x = model["table"][tokens]
    visible = jnp.tri(tokens.shape[1], dtype=bool)
    for layer in model["layers"]:
        query, key, value = (
            jnp.einsum("btw,hfw->bhtf", rms_norm(x), layer[name]) for name in ("query", "key", "value")
        )
        weights = jax.nn.softmax(query @ key.mT / query.shape[-1] ** 0.5, where=visible)
        x += jnp.einsum("bhtf,hfw->btw", weights @ value, layer["out"])
        x += jax.nn.gelu(rms_norm(x) @ layer["up"].T) @ layer["down"]
    return rms_norm(x) @ model["table"].T


def sharded_model(draw):
    """Each device has half of every matrix: half of the heads, of the hidden units and of the vocabulary."""
    model = {"table": draw.normal(VOCABULARY, WIDTH, scale=0.1), "layers": [draw_layer(draw) for _ in range(LAYERS)]}
    return jax.tree.map(lambda weights: place(weights, "device"), model)


def loss(model, tokens):
    likelihoods = jax.nn.log_softmax(logits(model, tokens[:, :-1]))
    return -jnp.take_along_axis(likelihoods, tokens[:, 1:, None], axis=-1).mean()


def train(model, tokens):
    value, gradients = jax.value_and_grad(loss)(model, tokens)
    return value, jax.tree.map(lambda weights, gradient: weights - 0.1 * gradient, model, gradients)


@benchmark(devices=2)
def tensor_parallel_infer(draw):
    """Both devices have all the tokens, and add up their halves of each layer."""
    return logits, (sharded_model(draw), place(draw.indices(2, 128, below=VOCABULARY)))


@benchmark(devices=2)
def tensor_parallel_train(draw):
    return train, (sharded_model(draw), place(draw.indices(8, 129, below=VOCABULARY)))


@benchmark(devices=2)
def fully_sharded_train(draw):
    """Each device has half of the batch, gathers each matrix to use it, and updates its own half."""
    return train, (sharded_model(draw), place(draw.indices(8, 129, below=VOCABULARY), "device"))
