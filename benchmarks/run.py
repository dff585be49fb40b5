"""Checks programs against XLA:CPU, times them on both platforms, and prints a Markdown table.

Each measurement has a fresh process, and the platforms take turns. "First" is compiling plus the first run, without
JAX's tracing. "Steady" is the median of the later runs. "Memory" is the peak resident size of the whole process.
A ratio is XLA:CPU's figure over Berth's, so above 1 Berth is ahead. The exit status is 1 if any program fails.
"""

import argparse
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from programs import PROGRAMS

PLATFORMS = ("cpu", "berth")
# Each figure's heading, and how many decimals it has.
FIGURES = {"first": ("First, ms", 1), "steady": ("Steady, ms", 3), "memory": ("Memory, MiB", 0)}
NAME_WIDTH = max(map(len, PROGRAMS))


class ProgramError(Exception):
    pass


def measure(name, platform, seconds):
    environment = os.environ | {"JAX_PLATFORMS": platform, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    environment |= dict.fromkeys(("JAX_NUM_CPU_DEVICES", "BERTH_CPU_DEVICES"), str(PROGRAMS[name].devices))
    with tempfile.NamedTemporaryFile() as file:
        command = [sys.executable, Path(__file__).with_name("measure.py"), name, str(seconds), file.name]
        process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if process.returncode != 0:
            raise ProgramError(f"status {process.returncode} on {platform}\n{process.stderr[-1500:]}")
        return pickle.load(file)


def check_results(expected, actual, tolerance):
    for index, (wanted, got) in enumerate(zip(expected, actual, strict=True)):
        allowed = tolerance * np.max(np.abs(wanted)) if wanted.dtype.kind in "fc" else 0
        try:
            np.testing.assert_allclose(got, wanted, rtol=0, atol=allowed, equal_nan=False, strict=True)
        except AssertionError as difference:
            raise ProgramError(f"result {index} differs from XLA:CPU's{difference}") from None


def compare(name, seconds, rounds):
    """Returns each figure's median over the rounds, as a pair for XLA:CPU and Berth."""
    samples = []
    for _ in range(rounds):
        (xla, expected), (berth, actual) = (measure(name, platform, seconds) for platform in PLATFORMS)
        check_results(expected, actual, PROGRAMS[name].tolerance)
        samples.append((xla, berth))
    return {figure: np.median([(xla[figure], berth[figure]) for xla, berth in samples], axis=0) for figure in FIGURES}


def print_row(label, cells):
    print(f"| {label:{NAME_WIDTH}} |", *(f"{cell:>10} |" for cell in cells), flush=True)


def print_heading():
    print_row("Program", [cell for heading, _ in FIGURES.values() for cell in (f"{heading}: XLA", "Berth", "Ratio")])
    print_row("---", ["---:"] * 3 * len(FIGURES))


def print_figures(name, figures):
    cells = []
    for figure, (_, decimals) in FIGURES.items():
        xla, berth = figures[figure]
        cells += [f"{xla:.{decimals}f}", f"{berth:.{decimals}f}", f"{xla / berth:.2f}"]
    print_row(name, cells)


def print_summary(rows):
    for label, summarise in (("**Geometric mean**", statistics.geometric_mean), ("**Worst**", min)):
        ratios = [summarise([row[figure][0] / row[figure][1] for row in rows]) for figure in FIGURES]
        print_row(label, [cell for ratio in ratios for cell in ("", "", f"{ratio:.2f}")])


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Programs: {', '.join(PROGRAMS)}")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the programs to run (default: all)")
    parser.add_argument("--seconds", type=float, default=1, help="how long each steady measurement lasts")
    parser.add_argument("--rounds", type=int, default=1, help="how many times to measure each program")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no program is named {', '.join(sorted(unknown))}; --help lists them")

    print_heading()
    rows, failures = [], []
    for name in options.names or PROGRAMS:
        try:
            rows.append(compare(name, options.seconds, options.rounds))
            print_figures(name, rows[-1])
        except ProgramError as error:
            print_row(name, ["failed"])
            failures.append(f"{name}: {error}")
    if rows:
        print_summary(rows)
    if failures:
        sys.exit("\n\n".join(failures))


if __name__ == "__main__":
    main()
