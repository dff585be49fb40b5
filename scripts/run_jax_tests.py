"""Runs JAX's own tests on Berth, and lists those that pass on XLA:CPU but not on Berth.

    git clone --depth 1 --branch jax-v0.10.2 https://github.com/jax-ml/jax   # the tag of the installed JAX
    pip install absl-py hypothesis pytest
    python scripts/run_jax_tests.py jax

A run that is stopped goes on where it was. Delete the results folder, or pass --retry, to run tests again.
JAX_NUM_GENERATED_CASES=1 takes a sample in place of the usual 10 cases of each test; give it a folder of its own.
"""

import argparse
import os
import subprocess
import sys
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


def run(suite: Suite, platform: str, options: argparse.Namespace) -> None:
    """Starts pytest again after each crash or hang, until the file is done."""
    journal = suite.journal(options.results, platform)
    log = journal.with_suffix(".log")
    # JAX's conftest.py would put the checkout's own jax in front of the installed one.
    command = [sys.executable, "-m", "pytest", suite.file.name, "--noconftest", "-q", "--tb=short", "--assert=plain"]
    command += ["-p", "no:cacheprovider", "-p", "jax_test_journal", "-k", options.keyword]
    command += [f"--journal={journal}", f"--time-limit={options.time_limit}"]
    if platform == "cpu":
        command.append(f"--unless-passed-in={suite.journal(options.results, 'berth')}")
    search_path = [str(Path(__file__).resolve().parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "JAX_PLATFORMS": platform,
        "JAX_ENABLE_X64": str(int(suite.x64)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(search_path),
    }

    while END not in (before := journals.read(journal)):
        with log.open("a") as output:
            process = subprocess.run(
                command, cwd=suite.file.parent, env=environment, stdout=output, stderr=output, check=False
            )
        after = journals.read(journal)
        if after == before:
            sys.exit(f"pytest could not run {suite.name} on {platform}\n  advice: See {log}.")
        last = list(after.values())[-1]
        if last.outcome == "crashed" and process.returncode == WATCHDOG_STATUS:
            journals.append(journal, Entry(last.test, "hung", f"no end after {options.time_limit} s"))


def reopen(suite: Suite, results: Path) -> None:
    """Forgets what did not pass on Berth, and that the file was done."""
    for platform in ("berth", "cpu"):
        journal = suite.journal(results, platform)
        entries = journals.read(journal)
        journal.unlink(missing_ok=True)
        for entry in entries.values():
            if entry.test != END and (platform == "cpu" or entry.outcome == "passed"):
                journals.append(journal, entry)


def report(suite: Suite, results: Path) -> tuple[int, int]:
    """Prints the misses, and returns the number of passes and of misses."""
    on_berth = journals.read(suite.journal(results, "berth"))
    passes = journals.passed(on_berth)
    misses = journals.passed(journals.read(suite.journal(results, "cpu"))) - passes
    misses |= {test for test, entry in on_berth.items() if entry.outcome in ("crashed", "hung")}
    print(f"{suite.name}: {len(passes)} passed, {len(misses)} missed")
    for test in sorted(misses):
        entry = on_berth.get(test, Entry(test, "absent", "JAX does not generate it for Berth"))
        print(f"  {entry.outcome} {test}: {entry.reason}")
    sys.stdout.flush()
    return len(passes), len(misses)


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

    total_passes = total_misses = 0
    for suite in find_suites(options.checkout, options.files):
        if options.retry:
            reopen(suite, options.results)
        run(suite, "berth", options)
        run(suite, "cpu", options)
        passes, misses = report(suite, options.results)
        total_passes += passes
        total_misses += misses
    share = total_passes / max(1, total_passes + total_misses)
    print(f"{total_passes} passed, {total_misses} missed: {share:.2%}")
    return 1 if total_misses else 0


if __name__ == "__main__":
    sys.exit(main())
