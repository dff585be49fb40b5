"""The script that runs JAX's tests, on a checkout that has one small file."""

import sys
from pathlib import Path

from support import run_process

SCRIPT = Path(__file__).parents[2] / "scripts" / "run_jax_tests.py"
TESTS = """
import os, signal, sys, time, pytest

ON_BERTH = os.environ["JAX_PLATFORMS"] == "berth"
IS_POSING = "--pose-as-cpu" in sys.argv

def test_crashes():
    if ON_BERTH: os.kill(os.getpid(), signal.SIGKILL)
def test_hangs():
    if ON_BERTH and not IS_POSING: time.sleep(100)
def test_passes():
    with open("runs", "a") as runs: runs.write("x")
def test_fails():
    assert not ON_BERTH, "wrong answer"
def test_fails_everywhere():
    assert False
def test_wants_the_name():
    if ON_BERTH and not IS_POSING: pytest.skip()
"""


def test_verdicts_survive_crashes_and_hangs_and_are_kept(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "small_test.py").write_text(TESTS)
    command = [sys.executable, SCRIPT, tmp_path, "small_test", "--results", tmp_path / "results", "--time-limit", "2"]
    first = run_process(command)
    assert first.returncode == 1, first.stderr
    heading, crashes, fails, hangs, _total = first.stdout.splitlines()
    assert heading == "small_test: 1 passed, 1 more under the name cpu, 3 missed"
    assert crashes.startswith("  crashed test_crashes")
    assert fails.startswith("  failed test_fails: AssertionError: wrong answer")
    assert hangs.startswith("  hung test_hangs")

    assert run_process(command).stdout == first.stdout
    assert (tmp_path / "tests" / "runs").read_text() == "x"
