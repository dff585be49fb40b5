"""These tests run the agent for real. They have a mount namespace of their own, and a /run and /var/lib in it."""

import ctypes
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from machine import Machine, run

CLONE_NEWNS = 0x20000


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="kill the agent at every step, and inject 1,000 faults")


@pytest.fixture(scope="session")
def namespace():
    if os.geteuid() != 0 or not Path("/dev/loop-control").exists():
        pytest.skip("needs root and loop devices")
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        pytest.skip("needs the right to make a mount namespace")
    run("mount", "--make-rprivate", "/")
    # The guest's own /run has its daemons' sockets, and it has no other agent to keep clear of.
    if "BERTH_IN_GUEST" not in os.environ:
        for folder in ["/run", "/var/lib"]:
            run("mount", "-t", "tmpfs", "test", folder)


@pytest.fixture
def machine(namespace):
    folder = Path(tempfile.mkdtemp(prefix="berth-node-")).resolve()
    machine = Machine(folder)
    yield machine
    if (folder / "daemon.log").exists():
        print((folder / "daemon.log").read_text()[-6000:])
    machine.close()
    shutil.rmtree(folder)


def pytest_runtest_logreport(report):
    # A guest that hangs later never gets to its summary.
    if report.failed and "BERTH_IN_GUEST" in os.environ:
        print(f"\n{report.longreprtext}\n{report.capstdout}", flush=True)
