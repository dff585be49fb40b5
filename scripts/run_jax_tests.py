"""Runs JAX's own tests on Berth, and lists those that pass on XLA:CPU but not on Berth.

    git clone --depth 1 --branch jax-v0.10.2 https://github.com/jax-ml/jax   # the tag of the installed JAX
    pip install absl-py hypothesis mpmath pytest
    python scripts/run_jax_tests.py jax

Many tests look at the platform's name, to skip themselves or to choose what to expect. So the misses run on Berth once
more, told that its name is cpu, and those that pass then are counted apart.

A run that is stopped goes on where it was. Delete the results folder, or pass --retry, to run tests again.
JAX_NUM_GENERATED_CASES=1 takes a sample in place of the usual 10 cases of each test; give it a folder of its own.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jax_test_journal as journals
from jax_test_journal import END, Entry

DEFAULT_FILES = [
    *("lax_test", "lax_*_test", "linalg_test", "fft_test", "random_test", "random_lax_test", "nn_test"),
    *("batching_test", "scipy_*_test", "python_callback_test", "debugging_primitives_test"),
    *("lax_test:x64", "linalg_test:x64"),
]
# What the process exits with when its watchdog ends it. A crash is a signal instead.
WATCHDOG_STATUS = 1
POSING = "berth-as-cpu"


@dataclass(frozen=True)
class Suite:
    file: Path
    x64: bool

    @property
    def name(self) -> str:
        return self.file.stem + (":x64" if self.x64 else "")

    def journal(self, results: Path, platform: str) -> Path:
        return results / f"{self.name.replace(':', '.')}.{platform}.jsonl"


def find_suites(checkout: Path, patterns: list[str]) -> list[Suite]:
    suites = []
    for pattern in patterns:
        stem = pattern.removesuffix(":x64").removesuffix(".py")
        files = sorted((checkout / "tests").glob(f"{stem}.py"))
        if not files:
            sys.exit(f"{checkout} has no tests/{stem}.py\n  advice: Name a checkout of JAX, and files in its tests/.")
        suites += [Suite(file.resolve(), pattern.endswith(":x64")) for file in files]
    return suites


def size_of(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def run(suite: Suite, platform: str, options: argparse.Namespace) -> None:
    """Starts pytest again after each crash or hang, until the file is done."""
    journal = suite.journal(options.results, platform)
    log = journal.with_suffix(".log")
    # JAX's conftest.py would put the checkout's own jax in front of the installed one.
    command = [sys.executable, "-m", "pytest", suite.file.name, "--noconftest", "-q", "--tb=short", "--assert=plain"]
    command += ["-p", "no:cacheprovider", "-p", "jax_test_journal", "-k", options.keyword]
    command += [f"--journal={journal}", f"--time-limit={options.time_limit}"]
    if platform == POSING:
        command.append("--pose-as-cpu")
    if platform != "berth":
        command.append(f"--unless-passed-in={suite.journal(options.results, 'berth')}")
    search_path = [str(Path(__file__).resolve().parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu" if platform == "cpu" else "berth",
        "JAX_ENABLE_X64": str(int(suite.x64)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(search_path),
    }

    while END not in journals.read(journal):
        size_before = size_of(journal)
        with log.open("a") as output:
            process = subprocess.run(
                command, cwd=suite.file.parent, env=environment, stdout=output, stderr=output, check=False
            )
        if size_of(journal) == size_before:
            sys.exit(f"pytest could not run {suite.name} on {platform}\n  advice: See {log}.")
        for entry in journals.read(journal).values():
            if entry.outcome == "started":
                outcome = "hung" if process.returncode == WATCHDOG_STATUS else "crashed"
                journals.append(journal, Entry(entry.test, outcome, f"see {log}"))


def reopen(suite: Suite, results: Path) -> None:
    """Forgets what did not pass on Berth, and that the file was done."""
    for platform in ("berth", "cpu", POSING):
        journal = suite.journal(results, platform)
        entries = journals.read(journal)
        journal.unlink(missing_ok=True)
        for entry in entries.values():
            if entry.test != END and (platform == "cpu" or entry.outcome == "passed"):
                journals.append(journal, entry)


def check(suite: Suite, options: argparse.Namespace) -> Counter[str]:
    """Runs the suite, prints its misses, and counts its tests by their verdicts."""

    def entries_on(platform: str) -> dict[str, Entry]:
        run(suite, platform, options)
        return journals.read(suite.journal(options.results, platform))

    on_berth = entries_on("berth")
    passes = journals.passed(on_berth)
    not_passed = on_berth.keys() - passes - {END}
    misses = journals.passed(entries_on("cpu")) - passes if not_passed else set()
    posing = entries_on(POSING) if misses else {}
    fatal = {test for test in not_passed if on_berth[test].outcome in ("crashed", "hung")}
    need_the_name = (misses - fatal) & journals.passed(posing)
    misses = (misses | fatal) - need_the_name

    counts = Counter(passed=len(passes), named=len(need_the_name), missed=len(misses))
    print(f"{suite.name}: {summary(counts)}")
    for test in sorted(misses):
        entry = on_berth[test] if test in fatal else posing.get(test, Entry(test, "absent", "it is not generated"))
        print(f"  {entry.outcome} {test}: {entry.reason}")
    sys.stdout.flush()
    return counts


def summary(counts: Counter[str]) -> str:
    return f"{counts['passed']} passed, {counts['named']} more under the name cpu, {counts['missed']} missed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of JAX")
    parser.add_argument("files", nargs="*", default=DEFAULT_FILES, help="such as nn_test, 'scipy_*' or lax_test:x64")
    parser.add_argument("--results", type=Path, default=Path("build/jax-tests"), help="a folder for journals and logs")
    parser.add_argument("--retry", action="store_true", help="runs again the tests that did not pass on Berth")
    parser.add_argument("--time-limit", type=float, default=300, help="the seconds after which a test counts as hung")
    parser.add_argument("-k", dest="keyword", default="", help="chooses tests by name, as in pytest")
    options = parser.parse_intermixed_args()
    options.results = options.results.resolve()
    options.results.mkdir(parents=True, exist_ok=True)

    totals: Counter[str] = Counter()
    for suite in find_suites(options.checkout, options.files):
        if options.retry:
            reopen(suite, options.results)
        totals += check(suite, options)
    print(f"In all: {summary(totals)}")
    return 1 if totals["missed"] else 0


if __name__ == "__main__":
    sys.exit(main())
