"""Times one program on the platform that JAX_PLATFORMS names. run.py starts one of these for each measurement.

Usage: measure.py NAME SECONDS FILE. The figures and the program's results are pickled into FILE.
"""

import itertools
import pickle
import re
import statistics
import sys
import time
from pathlib import Path

import jax
import numpy as np

from programs import PROGRAMS
from programs.registry import Draw

MIN_RUNS = 6


def peak_kibibytes():
    """getrusage would count the memory of the process that started this one, too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()).group(1))


def measure(name, seconds):
    # Runs take turns between two sets of inputs, so that neither platform gains from remembering a result.
    function, arguments = PROGRAMS[name].build(Draw(seed=1))
    _, other_arguments = PROGRAMS[name].build(Draw(seed=2))
    inputs = jax.block_until_ready(jax.device_put([arguments, other_arguments]))

    # Starting the platform is paid once in a process, and tracing is the same for both, so neither is counted.
    jax.jit(jax.numpy.negative)(np.float32(0)).block_until_ready()
    lowered = jax.jit(function).lower(*inputs[0])

    start = time.perf_counter()
    compiled = lowered.compile()
    first_results = jax.block_until_ready(compiled(*inputs[0]))
    first_time = time.perf_counter() - start

    run_times = []
    deadline = time.perf_counter() + seconds
    for current in itertools.cycle(inputs):
        start = time.perf_counter()
        jax.block_until_ready(compiled(*current))
        run_times.append(time.perf_counter() - start)
        if len(run_times) >= MIN_RUNS and start > deadline:
            break

    figures = {
        "first": 1000 * first_time,
        "steady": 1000 * statistics.median(run_times),
        "memory": peak_kibibytes() / 1024,
    }
    return figures, [np.asarray(leaf) for leaf in jax.tree.leaves([first_results, compiled(*inputs[1])])]


if __name__ == "__main__":
    _, name, seconds, file = sys.argv
    Path(file).write_bytes(pickle.dumps(measure(name, float(seconds))))
