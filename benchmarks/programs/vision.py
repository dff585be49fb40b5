"""Convolutions, with the channels first."""

import jax
import jax.numpy as jnp
from jax import lax

from programs.registry import benchmark


def batch_norm(x):
    return jax.nn.standardize(x, axis=(0, 2, 3))


@benchmark(tolerance=5e-3)  # Rounding can move a value across the kink of relu.
def resnet_gradient(draw):
    def loss(model, images, labels):
        x = lax.conv(images, model["stem"], (1, 1), "SAME")
        for first, second, shortcut in model["blocks"]:
            y = jax.nn.relu(batch_norm(lax.conv(x, first, (2, 2), "SAME")))
            x = jax.nn.relu(batch_norm(lax.conv(y, second, (1, 1), "SAME")) + lax.conv(x, shortcut, (2, 2), "SAME"))
        log_odds = jax.nn.log_softmax(x.mean(axis=(2, 3)) @ model["head"].T)
        return -log_odds[jnp.arange(len(labels)), labels].mean()

    blocks = [
        (draw.layer(wide, narrow, 3, 3), draw.layer(wide, wide, 3, 3), draw.layer(wide, narrow, 1, 1))
        for narrow, wide in ((24, 48), (48, 96))
    ]
    model = {"stem": draw.layer(24, 3, 5, 5), "blocks": blocks, "head": draw.layer(17, 96)}
    return jax.value_and_grad(loss), (model, draw.normal(20, 3, 28, 28), draw.indices(20, below=17))


@benchmark()
def unet_inference(draw):
    def segment(down, up, image):
        x, skipped = image, []
        for kernel in down:
            skipped.append(jax.nn.leaky_relu(lax.conv(x, kernel, (1, 1), "SAME")))
            x = lax.reduce_window(skipped[-1], -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        for enlarge, kernel in up:
            x = lax.conv_transpose(x, enlarge, (2, 2), "SAME", dimension_numbers=("NCHW", "OIHW", "NCHW"))
            x = jax.nn.leaky_relu(lax.conv(jnp.concatenate([x, skipped.pop()], axis=1), kernel, (1, 1), "SAME"))
        return jax.nn.softmax(x, axis=1)

    down = [draw.layer(20, 1, 3, 3), draw.layer(40, 20, 3, 3)]
    up = [(draw.layer(40, 40, 2, 2), draw.layer(20, 80, 3, 3)), (draw.layer(20, 20, 2, 2), draw.layer(6, 40, 3, 3))]
    return segment, (down, up, draw.normal(1, 1, 120, 136))


@benchmark()
def convnext_inference(draw):
    def features(patches, blocks, images):
        x = lax.conv(images, patches, (4, 4), "VALID")
        for spatial, expand, shrink in blocks:
            y = lax.conv_general_dilated(x, spatial, (1, 1), "SAME", feature_group_count=x.shape[1])
            y = jax.nn.standardize(y.transpose(0, 2, 3, 1))
            x += (jax.nn.gelu(y @ expand.T, approximate=False) @ shrink.T).transpose(0, 3, 1, 2)
        return x.max(axis=(2, 3))

    blocks = [(draw.layer(72, 1, 7, 7), draw.layer(288, 72), draw.layer(72, 288)) for _ in range(3)]
    return features, (draw.layer(72, 3, 4, 4), blocks, draw.normal(2, 3, 140, 140))


@benchmark()
def dilated_convolution_loop(draw):
    def refine(filters, mixer, audio):
        def step(_, x):
            signal, gate = jnp.split(lax.conv_general_dilated(x, filters, (1,), [(8, 0)], rhs_dilation=(4,)), 2, axis=1)
            return 0.7 * x + lax.conv(jnp.tanh(signal) * jax.nn.sigmoid(gate), mixer, (1,), "VALID")

        return lax.fori_loop(0, 10, step, audio)

    return refine, (draw.layer(60, 30, 3), draw.layer(30, 30, 1), draw.normal(2, 30, 1500))
