"""A job of two processes: in network namespaces of their own where the tests may make some, else on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).with_name("training_process.py")


def ip(*arguments):
    return subprocess.run(["ip", *arguments], capture_output=True, check=False).returncode == 0


@pytest.fixture(params=["namespaces", "loopback"])
def network(request):
    """The coordinator's address, and what goes in front of each process's command."""
    if request.param == "loopback":
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        yield f"127.0.0.1:{port}", [[], []]
        return
    names = [f"berth-test-{os.getpid()}-{i}" for i in range(2)]
    with ExitStack() as cleanup:
        for name in names:
            if not (shutil.which("ip") and ip("netns", "add", name)):
                pytest.skip("making network namespaces needs root and iproute2")
            cleanup.callback(ip, "netns", "delete", name)
        assert ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", names[1])
        for i, name in enumerate(names):
            assert ip("-n", name, "address", "add", f"192.0.2.{i + 1}/24", "dev", "wire")
            assert ip("-n", name, "link", "set", "wire", "up")
            assert ip("-n", name, "link", "set", "lo", "up")
        yield "192.0.2.1:5000", [["ip", "netns", "exec", name] for name in names]


def train(coordinator, launchers, ending):
    """Four devices in all. Returns each process's status, losses and errors."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {"JAX_PLATFORMS": "berth", "BERTH_CPU_DEVICES": str(4 // len(launchers))}
    with ExitStack() as cleanup:
        processes = []
        for i, launcher in enumerate(launchers):
            command = [*launcher, sys.executable, SCRIPT, coordinator, str(i), str(len(launchers)), ending]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            processes.append(cleanup.enter_context(subprocess.Popen(command, env=environment, **pipes)))
            cleanup.callback(processes[-1].kill)
        outputs = [process.communicate(timeout=200) for process in processes]
    return [
        (process.returncode, [float(loss) for loss in losses.split()], errors)
        for process, (losses, errors) in zip(processes, outputs, strict=True)
    ]


@pytest.fixture(scope="module")
def losses_of_one_process():
    [(status, losses, errors)] = train("", [[]], "finish")
    assert status == 0, errors
    assert losses[-1] < losses[0] / 2
    return losses


def test_two_processes_give_the_bits_of_one(network, losses_of_one_process):
    for status, losses, errors in train(*network, "finish"):
        assert status == 0, errors
        np.testing.assert_array_equal(losses, losses_of_one_process)


@pytest.mark.parametrize(
    ("ending", "message"), [("killed", "process 1 has ended or cannot be reached"), ("raise", "the disk is full")]
)
def test_the_survivor_learns_the_cause(network, ending, message):
    (status, losses, errors), _ = train(*network, ending)
    assert (status, len(losses)) == (1, 5)
    assert message in errors
