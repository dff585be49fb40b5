"""Times what surrounds the arithmetic, on XLA:CPU and on Berth: calls, compiling, sharing the cores, and idling."""

import os
import statistics
import subprocess
import sys
import time

import jax
import jax.numpy as jnp

# XLA:CPU takes minutes from here on.
MOST_OPS_FOR_XLA = 10_000


def median_time(function, seconds):
    function()
    times = []
    deadline = time.time() + seconds
    while time.time() < deadline:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def jitted_call():
    x, function = jnp.ones(8), jax.jit(lambda x: x * 2 + 1)
    return 1e6 * median_time(lambda: function(x).block_until_ready(), 0.5)


def eager_op():
    x = jnp.ones(8)
    return 1e6 * median_time(lambda: jnp.add(x, x).block_until_ready(), 0.5)


def compiling(op_count):
    if int(op_count) > MOST_OPS_FOR_XLA and jax.default_backend() == "cpu":
        return float("nan")

    def unrolled(x, y):
        for _ in range(int(op_count) // 4):
            x, y = jax.lax.tanh(jax.lax.add(jax.lax.mul(x, y), y)), jax.lax.sub(y, x)
        return x

    jnp.negative(jnp.ones(1)).block_until_ready()
    lowered = jax.jit(unrolled).lower(jnp.ones(16), jnp.ones(16))
    start = time.perf_counter()
    lowered.compile()
    return 1e3 * (time.perf_counter() - start)


def short_steps():
    """A loop whose steps are just long enough to be shared among the cores."""
    weights = jnp.identity(256)
    step = jax.jit(lambda x: jax.lax.fori_loop(0, 50, lambda _, x: jnp.tanh(x @ weights), x))
    x = jnp.ones((64, 256))
    return lambda: step(x).block_until_ready()


def busy():
    """The mean, since a process that spins in another's way shows as a few very slow calls."""
    call = short_steps()
    call()
    start, count = time.perf_counter(), 0
    while time.perf_counter() < start + 3:
        call()
        count += 1
    return 1e3 * (time.perf_counter() - start) / count


def idle():
    short_steps()()
    time.sleep(0.1)
    start = time.process_time()
    time.sleep(1)
    return 1e3 * (time.process_time() - start)


# Each has a label, how many processes run it at once, and the function with its arguments.
ROWS = [
    ("A tiny jitted call, µs", 1, "jitted_call"),
    ("An eager op, µs", 1, "eager_op"),
    *((f"Compiling {count:,} unrolled ops, ms", 1, "compiling", str(count)) for count in (1000, 10_000, 100_000)),
    ("A loop of short steps, ms", 1, "busy"),
    ("The same in two processes at once, ms", 2, "busy"),
    ("CPU time in an idle second, ms", 1, "idle"),
]


def measure(platform, process_count, arguments):
    command, environment = [sys.executable, __file__, *arguments], os.environ | {"JAX_PLATFORMS": platform}
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(process_count)]
    return statistics.fmean(float(process.communicate()[0]) for process in processes)


def main():
    print("| | XLA:CPU | Berth |\n|---|--:|--:|")
    for label, process_count, *arguments in ROWS:
        figures = [f"{measure(platform, process_count, arguments):.1f}" for platform in ("cpu", "berth")]
        print("|", " | ".join([label, *figures]).replace("nan", "not run"), "|", flush=True)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:])) if len(sys.argv) > 1 else main()
