"""The agent is killed, or its system calls fail, and each time it converges with nothing lost or left.

A plain run takes a sample. `--exhaustive` takes every step, and 1,000 faults.
"""

import hashlib
import itertools
import os
import random
import signal
from pathlib import Path

import pytest

from documents import claim, document, limits, local, pod
from machine import BERTHD, BUILD, run, wait_for

PRELOAD = {"LD_PRELOAD": str(BUILD / "lib/libberth_faults.so")}
DATA = random.Random(1).randbytes(1 << 16)
DIGEST = hashlib.sha256(DATA).hexdigest()


class Scenario:
    """One pod with a volume of each kind: two with data, and two that are formatted anew in each round."""

    def __init__(self, machine):
        self.machine = machine
        self.kept = machine.disk(4, "ext4", {"f": DATA})
        self.raw = machine.disk(1)
        Path(self.raw).write_bytes(DATA)
        self.blank = machine.disk(2)

    def reset(self):
        Path(self.blank).write_bytes(bytes(2 << 20))
        (self.machine.state / "volumes/default_fresh.img").unlink(missing_ok=True)

    def documents(self, name="test"):
        script = f"""cp /kept/f /blank/f; cp /blank/f /fresh/f; cp /fresh/f /scratch/f; test -s /secret/key
            sha256sum < /scratch/f; head -c {len(DATA)} /dev/raw | sha256sum"""
        mounts = ["kept", "blank", "fresh", "scratch", "secret"]
        workload = pod(script, name, mounts=mounts, devices=["raw"], main=limits(cpu=1, memory="64Mi"))
        workload["spec"]["volumes"][3:5] = [{"name": "scratch"}, {"name": "secret", "secret": {"secretName": "s"}}]
        workload["spec"]["restartPolicy"] = "OnFailure"
        volumes = [*local("kept", self.kept), *local("blank", self.blank), *local("raw", self.raw, block=True)]
        return [workload, *volumes, claim("fresh", "2Mi"), document("Secret", "s", stringData={"key": "x"})]

    def check(self, output):
        assert output.split() == [DIGEST, "-"] * 2
        for device in [self.kept, self.blank, self.machine.state / "volumes/default_fresh.img"]:
            assert DATA in Path(device).read_bytes()
            run("e2fsck", "-fn", device)
        assert [file.name for file in self.machine.state.glob("volumes/*")] == ["default_fresh.img"]


def has_run_and_gone(machine, name):
    return machine.log_of(name) and not any(machine.state.glob("agents/daemon/records/[!.]*"))


@pytest.fixture
def is_exhaustive(request):
    return request.config.getoption("--exhaustive")


def test_a_kill_at_any_step_is_recovered_from(machine, is_exhaustive):
    scenario = Scenario(machine)
    command = [BERTHD, "up", machine.write(scenario.documents()), "--state-dir", machine.state]
    for step in itertools.count(1, 1 if is_exhaustive else 13):
        scenario.reset()
        victim = machine.finish(machine.start(*command, environment=PRELOAD | {"FAULTS_KILL_AFTER": str(step)}), None)
        if victim.returncode != -signal.SIGKILL:
            break
        scenario.check(machine.finish(machine.start(*command)).output)
        assert not machine.leftovers(), f"after step {step}"
    assert victim.returncode == 0
    assert step > 100
    print(f"{step} steps")


def test_a_daemon_that_is_killed_takes_up_where_it_was(machine, is_exhaustive):
    """Unlike `berth up`, it does not start again from nothing."""
    scenario = Scenario(machine)
    for step in range(20, 200, 3 if is_exhaustive else 45):
        scenario.reset()
        name = f"p{step}"
        machine.apply("a", scenario.documents(name))
        victim = machine.daemon(environment=PRELOAD | {"FAULTS_KILL_AFTER": str(step)})
        wait_for(lambda: victim.poll() is not None or has_run_and_gone(machine, name))
        victim.kill()
        victim.wait()
        daemon = machine.daemon()
        wait_for(lambda: has_run_and_gone(machine, name))
        machine.stop(daemon, status=0)
        scenario.check(machine.log_of(name))
        assert not machine.leftovers(), f"after step {step}"


def test_random_failures_of_system_calls_are_recovered_from(machine, is_exhaustive):
    scenario = Scenario(machine)
    log = machine.folder / "faults"
    faults = 0
    for seed in itertools.count(int(os.environ.get("FAULTS_SEED", "1"))):
        scenario.reset()
        name = f"p{seed}"
        settings = {"FAULTS_SEED": str(seed), "FAULTS_ONE_IN": "80", "FAULTS_LOG": str(log)}
        daemon = machine.daemon(environment=PRELOAD | settings)
        log.touch()
        machine.apply("a", scenario.documents(name))

        def hurry_until_done():
            assert daemon.poll() is None
            daemon.send_signal(signal.SIGHUP)  # It ends the pauses between attempts.
            return has_run_and_gone(machine, name)

        wait_for(hurry_until_done, longest_pause=0.03)
        faults += len(log.rename(machine.folder / "past-faults").read_text().split())
        machine.stop(daemon, status=0)
        scenario.check(machine.log_of(name))
        assert not machine.leftovers(), f"with seed {seed}"
        if faults >= (1000 if is_exhaustive else 100):
            break
    print(f"{faults} faults")
