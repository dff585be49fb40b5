"""Trains a small convolutional network with Flax and Optax, and resumes it from an Orbax checkpoint."""

import tempfile
from pathlib import Path

import numpy as np
import optax
import orbax.checkpoint as ocp
from flax import nnx


class Network(nnx.Module):
    def __init__(self, rngs):
        self.convolution = nnx.Conv(1, 8, (3, 3), rngs=rngs)
        self.norm = nnx.LayerNorm(8, rngs=rngs)
        self.head = nnx.Linear(8 * 4 * 4, 2, rngs=rngs)

    def __call__(self, images):
        features = nnx.gelu(self.norm(self.convolution(images)))
        return self.head(nnx.max_pool(features, (2, 2), (2, 2)).reshape(len(images), -1))


def loss_of(network, images, labels):
    return optax.softmax_cross_entropy_with_integer_labels(network(images), labels).mean()


@nnx.jit
def train_step(network, optimizer, images, labels):
    loss, gradients = nnx.value_and_grad(loss_of)(network, images, labels)
    optimizer.update(network, gradients)
    return loss


# The label says whether the upper half of an image is brighter than the lower.
images = np.random.default_rng(0).standard_normal((64, 8, 8, 1), np.float32)
labels = (images[:, :4].sum((1, 2, 3)) > images[:, 4:].sum((1, 2, 3))).astype(np.int32)

network = Network(nnx.Rngs(0))
optimizer = nnx.Optimizer(network, optax.adamw(3e-3), wrt=nnx.Param)
losses = [float(train_step(network, optimizer, images, labels)) for _ in range(30)]
print("loss at first and at last:", losses[0], losses[-1])

restored = Network(nnx.Rngs(1))
with tempfile.TemporaryDirectory() as folder, ocp.StandardCheckpointer() as checkpointer:
    checkpointer.save(Path(folder) / "weights", nnx.state(network))
    checkpointer.wait_until_finished()
    nnx.update(restored, checkpointer.restore(Path(folder) / "weights", nnx.state(restored)))
print("loss from the checkpoint:", float(loss_of(restored, images, labels)))
