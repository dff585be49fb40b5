"""Times pretrained models at a batch of 1 on Berth, ONNX Runtime and IREE. Prints a Markdown table and draws a chart.

Each measurement has a fresh process, checks its result against PyTorch's, and takes turns with the others.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

MODELS = ("distilgpt2", "ResNet-50", "all-MiniLM-L6-v2")
RUNTIMES = ("Berth", "ONNX Runtime", "IREE")


def run_script(name, *arguments):
    command = [sys.executable, Path(__file__).with_name(name), *map(str, arguments)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def compare(folder, seconds, rounds):
    samples = [[float(run_script("measure.py", name, folder, seconds)) for name in RUNTIMES] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*samples, strict=True)]


def draw(times_by_model, file):
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "berth"})
    figure, panels = plt.subplots(1, len(times_by_model), figsize=(9, 1.9), sharey=True, layout="constrained")
    for panel, (model, times) in zip(panels, times_by_model.items(), strict=True):
        panel.bar_label(panel.barh(RUNTIMES, times, color=["#1f6fb2", "#999999", "#999999"]), fmt=" %.0f ms")
        panel.set(title=model, xticks=[], xlim=(0, 1.35 * max(times)))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the exported models are kept, and the chart goes")
    parser.add_argument("--seconds", type=float, default=2, help="how long each measurement lasts")
    parser.add_argument("--rounds", type=int, default=3, help="how many times to measure each")
    options = parser.parse_args()

    for model in MODELS:
        if not (options.folder / model / "expected.npy").exists():
            run_script("export.py", model, options.folder / model)
    print("| Model |", *(f"{runtime}, ms |" for runtime in RUNTIMES))
    print("|---|" + "--:|" * len(RUNTIMES))
    times_by_model = {}
    for model in MODELS:
        times_by_model[model] = compare(options.folder / model, options.seconds, options.rounds)
        print(f"| {model} |", *(f"{time:.1f} |" for time in times_by_model[model]), flush=True)
    draw(times_by_model, options.folder / "peers.svg")


if __name__ == "__main__":
    main()
