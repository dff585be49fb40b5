"""Trains a small transformer on XLA:CPU and on Berth, and prints how long each takes.

The model is plain JAX. To move a program of your own, set JAX_PLATFORMS=berth and change nothing else.
"""

import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np

TEXT = b"a berth is a place where a ship ties up, or a bed on a ship or a train, or room to manoeuvre. " * 12
LAYERS, WIDTH, HEADS, CONTEXT, BATCH, STEPS = 3, 128, 4, 64, 16, 30


def initial_weights():
    rng = np.random.default_rng(0)

    def matrix(rows, columns):
        return rng.normal(0, 0.5 / np.sqrt(rows), (rows, columns)).astype(np.float32)

    def layer():
        attention = {name: matrix(WIDTH, WIDTH) for name in ("query", "key", "value", "merge")}
        return attention | {"expand": matrix(WIDTH, 4 * WIDTH), "shrink": matrix(4 * WIDTH, WIDTH)}

    return {"bytes": matrix(256, WIDTH), "places": matrix(CONTEXT, WIDTH), "layers": [layer() for _ in range(LAYERS)]}


def attend(layer, x):
    query, key, value = ((x @ layer[name]).reshape(BATCH, CONTEXT, HEADS, -1) for name in ("query", "key", "value"))
    return jax.nn.dot_product_attention(query, key, value, is_causal=True).reshape(x.shape) @ layer["merge"]


def next_byte_loss(weights, text):
    x = weights["bytes"][text[:, :-1]] + weights["places"]
    for layer in weights["layers"]:
        x += attend(layer, jax.nn.standardize(x))
        x += jax.nn.gelu(jax.nn.standardize(x) @ layer["expand"]) @ layer["shrink"]
    log_odds = jax.nn.log_softmax(jax.nn.standardize(x) @ weights["bytes"].T)
    return -jnp.take_along_axis(log_odds, text[:, 1:, None], axis=-1).mean()


def train_step(weights, text):
    loss, gradients = jax.value_and_grad(next_byte_loss)(weights, text)
    return jax.tree.map(lambda weight, gradient: weight - 0.05 * gradient, weights, gradients), loss


def train(device):
    """Returns the milliseconds that compiling took, those of a typical step, and the loss at each step."""
    text = np.frombuffer(TEXT, np.uint8)[: BATCH * (CONTEXT + 1)].reshape(BATCH, -1).astype(np.int32)
    weights, text = jax.device_put((initial_weights(), text), device)
    traced = jax.jit(train_step, donate_argnums=0).lower(weights, text)

    start = time.perf_counter()
    step = traced.compile()
    compile_time = time.perf_counter() - start

    step_times, losses = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        weights, loss = jax.block_until_ready(step(weights, text))
        step_times.append(time.perf_counter() - start)
        losses.append(float(loss))
    return 1000 * compile_time, 1000 * statistics.median(step_times), losses


def main():
    jax.config.update("jax_platforms", "cpu,berth")
    print(f"Training a {LAYERS}-layer transformer for {STEPS} steps\n")
    print(f"{'':8}{'compile':>13}{'each step':>13}   loss")
    runs = {}
    for title, platform in (("XLA:CPU", "cpu"), ("Berth", "berth")):
        compile_ms, step_ms, losses = runs[platform] = train(jax.devices(platform)[0])
        print(f"{title:8}{compile_ms:10.1f} ms{step_ms:10.2f} ms   {losses[0]:.4f} -> {losses[-1]:.4f}")

    xla, berth = runs["cpu"], runs["berth"]
    np.testing.assert_allclose(berth[2], xla[2], rtol=1e-2, err_msg="the two platforms learnt differently")
    print(f"{'speed-up':8}{xla[0] / berth[0]:10.1f} x {xla[1] / berth[1]:10.2f} x")


if __name__ == "__main__":
    main()
