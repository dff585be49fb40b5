"""The journal in which run_jax_tests.py keeps outcomes, and the pytest plugin that writes it.

A journal has one JSON object on each line, and a test's last line holds. A test is entered as it starts, so the
journal names the test that a process died in.
"""

import faulthandler
import importlib
import json
import os
import time
from collections.abc import Generator
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

# The entry that says that pytest reached the end of the file.
END = "<end>"


@dataclass
class Entry:
    test: str
    outcome: str  # started, passed, failed, skipped, crashed or hung
    reason: str = ""
    seconds: float = 0


def read(journal: Path) -> dict[str, Entry]:
    lines = journal.read_text().splitlines() if journal.exists() else []
    entries = [Entry(**json.loads(line)) for line in lines]
    return {entry.test: entry for entry in entries}


def append(journal: Path, entry: Entry) -> None:
    with journal.open("a") as file:
        print(json.dumps(asdict(entry)), file=file)


def passed(entries: dict[str, Entry]) -> set[str]:
    return {test for test, entry in entries.items() if entry.outcome == "passed"}


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _reason(report: pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        _file, _line, reason_for_skip = report.longrepr
        return reason_for_skip
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message if crash else report.longreprtext


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.journal: Path = config.getoption("journal")
        self.time_limit: float = config.getoption("time_limit")
        self.left_out = {test for test, entry in read(self.journal).items() if entry.outcome != "started"}
        if other_journal := config.getoption("unless_passed_in"):
            self.left_out |= passed(read(other_journal))
        self.current = Entry("", "")
        # While a test runs, pytest points the standard error at a file that dies with the process.
        self.stderr = os.dup(2)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if _name(item) not in self.left_out]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        append(self.journal, Entry(_name(item), "started"))
        self.current = Entry(_name(item), "passed")
        start = time.monotonic()
        # Its watchdog needs no GIL, so it ends a test that hangs in native code too.
        faulthandler.dump_traceback_later(self.time_limit, exit=True, file=self.stderr)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        self.current.seconds = round(time.monotonic() - start, 2)
        append(self.journal, self.current)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and self.current.outcome != "failed":
            self.current.outcome = report.outcome
            self.current.reason = " ".join(_reason(report).split())[:400]

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            append(self.journal, Entry(END, ""))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--journal", type=Path, help="where outcomes go; the tests already in it are left out")
    parser.addoption("--unless-passed-in", type=Path, help="leaves out the tests that passed in this other journal")
    parser.addoption("--pose-as-cpu", action="store_true", help="tells the tests that the platform is named cpu")
    parser.addoption("--time-limit", type=float, help="the seconds after which a test ends the process")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("pose_as_cpu"):
        # Importing JAX's test utilities defines the option.
        importlib.import_module("jax._src.test_util")
        importlib.import_module("jax").config.update("jax_test_dut", "cpu")
    config.pluginmanager.register(Recorder(config))
