"""Times one exported model on one runtime, through its Python API and with its default threads.

Usage: measure.py RUNTIME FOLDER SECONDS. Prints the median time of a call in milliseconds.
"""

import statistics
import sys
import time
from pathlib import Path

import iree.runtime
import numpy as np
import onnxruntime

import berth

WARM_UP_RUNS = 3
TOLERANCE = 1e-4


def on_berth(folder):
    model = berth.load(folder / "model.mlirbc")
    return lambda x: next(iter(model(x).values()))


def on_onnx_runtime(folder):
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})[0]


def on_iree(folder):
    module = iree.runtime.load_vm_flatbuffer_file(str(folder / "model.vmfb"), driver="local-task")
    return lambda x: module.main(x).to_host()


RUNTIMES = {"Berth": on_berth, "ONNX Runtime": on_onnx_runtime, "IREE": on_iree}


def measure(runtime, folder, seconds):
    model = RUNTIMES[runtime](folder)
    x, expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
    for _ in range(WARM_UP_RUNS):
        np.testing.assert_allclose(model(x), expected, rtol=0, atol=TOLERANCE * np.abs(expected).max())

    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        model(x)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    print(measure(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])))
