"""Times SavedModels on Berth, and on TensorFlow from Python and from C, each in a process of its own.

Each folder holds a model and its inputs. `tests/tensorflow/zoo.py` exports such folders.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

HERE = Path(__file__).parent
BERTH = Path(os.environ.get("BERTH_BUILD_DIR", HERE.parents[1] / "build")) / "bin" / "berth"
ENVIRONMENT = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "NO_GCE_CHECK": "true"}
COLUMNS = ("first, Python", "first, C", "steady", "memory")


def run_small(*command: object) -> tuple[float, str, int]:
    """Returns when the command was started, its output, and its peak memory in KiB.

    A process starts with its parent's peak as its own, so GNU time, which is small, stands between the two.
    """
    start = time.monotonic()
    arguments = ["time", "--format", "%M", *map(str, command)]
    process = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    return start, process.stdout, int(process.stderr.split()[-1])


def build_c_program(scratch: Path) -> Path:
    """TensorFlow's wheel has the C API's library and headers."""
    folder = Path(tf.sysconfig.get_lib())
    libraries = [folder / "libtensorflow_cc.so.2", folder / "libtensorflow_framework.so.2"]
    program = scratch / "tensorflow_c"
    flags = ["-O2", f"-I{tf.sysconfig.get_include()}", f"-Wl,-rpath,{folder}", "-Wl,--allow-shlib-undefined"]
    subprocess.run(["cc", HERE / "tensorflow_c.c", *flags, *libraries, "-o", program], check=True)
    return program


def c_arguments(folder: Path, inputs: Path, scratch: Path) -> list[object]:
    model = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    signature = model.meta_graphs[0].signature_def["serving_default"]
    arguments: list[object] = [len(signature.outputs)]
    for output in signature.outputs.values():
        arguments += output.name.split(":")
    for name, array in np.load(inputs).items():
        array.tofile(scratch / name)
        port = signature.inputs[name]
        arguments += [port.name.split(":")[0], port.dtype, scratch / name, array.ndim, *array.shape]
    return arguments


def time_berth(folder: Path, inputs: Path, seconds: float, scratch: Path) -> tuple[float, float, int]:
    """The first result counts as there once the process has written it and ended."""
    first_times = []
    for _ in range(3):
        start, _, memory = run_small(BERTH, "run", folder, "--input", inputs, "--output", scratch / "results.npz")
        first_times.append(time.monotonic() - start)
    report = run_small(BERTH, "bench", folder, "--input", inputs, "--seconds", seconds)[1]
    return statistics.median(first_times), float(re.findall(r"steady +([\d.]+)", report)[0]) / 1000, memory


def compare(folder: Path, inputs: Path, seconds: float, c_program: Path) -> Sequence[float]:
    """Prints a row, and returns how many times better Berth is in each of COLUMNS."""
    first, steady, memory = time_berth(folder, inputs, seconds, c_program.parent)
    start, output, _ = run_small(sys.executable, HERE / "tensorflow_python.py", folder, inputs, seconds)
    python_result, python_steady = map(float, output.split())
    python_first = python_result - start
    start, output, _ = run_small(c_program, folder, seconds, *c_arguments(folder, inputs, c_program.parent))
    c_result, c_memory, c_steady = map(float, output.split())
    c_first = c_result - start
    best_steady = min(python_steady, c_steady)
    print(
        f"| {folder.name} | {1000 * first:.0f} | {1000 * python_first:.0f} | {1000 * c_first:.0f} "
        f"| {1000 * steady:.3g} | {1000 * best_steady:.3g} | {memory / 1024:.0f} | {c_memory / 1024:.0f} |",
        flush=True,
    )
    return python_first / first, c_first / first, best_steady / steady, c_memory / memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--inputs", default="inputs.npz", help="the name of the inputs in each folder")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long each keeps running a model")
    options = parser.parse_args()

    print("| Model | First result (ms) | TF Python | TF C | Steady (ms) | TF, the quicker | Peak (MiB) | TF C |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        c_program = build_c_program(Path(scratch))
        rows = [compare(folder, folder / options.inputs, options.seconds, c_program) for folder in options.folders]
    for column, ratios in zip(COLUMNS, zip(*rows, strict=True), strict=True):
        print(f"{column}: {statistics.geometric_mean(ratios):.1f}x in the geometric mean, {min(ratios):.1f}x at least")


if __name__ == "__main__":
    main()
