"""Times a large f32 matrix product on one core and on all, beside what those cores reach on bare multiply-adds."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZE = 3072
RUNS = 7


def product_rate():
    import jax  # noqa: PLC0415  The process has its cores by now, and Berth sizes its pool from them.

    a, b = jax.random.normal(jax.random.key(0), (2, SIZE, SIZE))
    multiply = jax.jit(jax.numpy.matmul)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        multiply(a, b).block_until_ready()
        times.append(time.perf_counter() - start)
    return 2 * SIZE**3 / statistics.median(times) / 1e9


def start_on(cores, *command):
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    return subprocess.Popen(pinned, stdout=subprocess.PIPE, env=os.environ | {"JAX_PLATFORMS": "berth"})


def total_rate(processes):
    return sum(float(process.communicate()[0]) for process in processes)


def main():
    all_cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder) / "fma_peak"
        flags = ["-std=c++20", "-O2", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["c++", *flags, Path(__file__).with_name("fma_peak.cc"), "-o", bare], check=True)
        print("| Cores | Peak, GFLOP/s | Berth, GFLOP/s | Share |\n|--:|--:|--:|--:|")
        for cores in (all_cores[:1], all_cores):
            peak = total_rate([start_on([core], bare) for core in cores])
            rate = total_rate([start_on(cores, sys.executable, __file__, "--product")])
            print(f"| {len(cores)} | {peak:.0f} | {rate:.0f} | {rate / peak:.0%} |")


if __name__ == "__main__":
    print(product_rate()) if "--product" in sys.argv else main()
