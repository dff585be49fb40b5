"""One process of a data-parallel training run. Usage: training_process.py COORDINATOR PROCESS COUNT ENDING

Prints the loss of each step. ENDING is what process 1 does halfway: `finish`, be `killed`, or `raise` in a callback.
"""

import os
import signal
import sys

import jax
import jax.numpy as jnp
import numpy as np

STEPS = 10


def main(coordinator, process, count, ending):
    if count > 1:
        jax.distributed.initialize(
            coordinator, count, process, cluster_detection_method="deactivate", coordinator_bind_address=coordinator
        )
    mesh = jax.sharding.Mesh(jax.devices(), ("batch",))
    rng = np.random.default_rng(0)

    def spread(*shape, axes=()):
        whole = rng.normal(0, 0.1, shape).astype(np.float32)
        return jax.make_array_from_callback(shape, jax.NamedSharding(mesh, jax.P(*axes)), lambda index: whole[index])

    def watch(x, step):
        if process == 1 and step == STEPS // 2 and ending == "raise":
            raise ValueError("the disk is full")
        return x

    @jax.jit
    def train(weights, x, y, step):
        x = jax.shard_map(
            lambda x, step: jax.pure_callback(watch, jax.ShapeDtypeStruct(x.shape, x.dtype), x, step),
            mesh=mesh,
            in_specs=(jax.P("batch"), jax.P()),
            out_specs=jax.P("batch"),
            check_vma=False,
        )(x, step)
        loss, gradients = jax.value_and_grad(lambda w: ((jnp.tanh(x @ w[0]) @ w[1] - y) ** 2).mean())(weights)
        return loss, [w - g for w, g in zip(weights, gradients, strict=True)]

    weights, x, y = [spread(200, 300), spread(300, 4)], spread(32, 200, axes=["batch"]), spread(32, 4, axes=["batch"])
    for step in range(STEPS):
        if process == 1 and step == STEPS // 2 and ending == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            loss, weights = train(weights, x, y, step)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            print(error, file=sys.stderr, flush=True)
            # On an ordinary exit, jax.distributed would wait for the process that is gone.
            os._exit(1)
        print(float(loss), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
