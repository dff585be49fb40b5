"""iSCSI and multipath against tgt, open-iscsi and multipath-tools. run.py runs these in its guest."""

import hashlib
import itertools
import os
import re
import signal
from pathlib import Path

import pytest

from documents import bound, document, local, pod
from machine import BERTHD, BUILD, run, wait_for

pytestmark = pytest.mark.skipif("BERTH_IN_GUEST" not in os.environ, reason="needs the guest: make test-guest")

NAME = "iqn.2026-01.test:t1"
PORTALS = ["127.0.0.1:3260", "127.0.0.2:3260", "[::1]:3261"]
SLEEPER = "echo ready; sleep 1000"
TARGET_NUMBERS = itertools.count(1)


def tgtadm(operation, mode, *arguments):
    return run("tgtadm", "--lld", "iscsi", "--op", operation, "--mode", mode, *arguments)


def sessions():
    return sorted(Path("/sys/class/iscsi_session").glob("session*"))


def scsi_disks():
    return sorted(path.name for path in Path("/sys/block").glob("sd*"))


def traces():
    records = [*Path("/etc/iscsi").glob("nodes/*/*/berth-*"), *Path("/etc/iscsi").glob("ifaces/berth-*")]
    return [*sessions(), *scsi_disks(), *Path("/sys/block").glob("dm-*"), *records]


def cut(portal):
    """Stops the target listening there, and drops the connections that it has."""
    tgtadm("delete", "portal", "--param", f"portal={portal}")
    run("ss", "--kill", "--tcp", "dst", portal)


class Target:
    def __init__(self, machine, name):
        self.machine = machine
        self.name = name
        self.number = ["--tid", next(TARGET_NUMBERS)]
        tgtadm("new", "target", *self.number, "-T", name)
        tgtadm("bind", "target", *self.number, "-I", "ALL")
        machine.cleanup.callback(self.remove)

    def remove(self):
        if self.number:
            tgtadm("delete", "target", "--force", *self.number)
        self.number = None

    def add(self, lun, **contents):
        image = self.machine.image(8, **contents)
        tgtadm("new", "logicalunit", *self.number, "--lun", lun, "-b", image)
        return image

    def volume(self, name, lun, *, block=False, **fields):
        return bound(name, {"iscsi": {"targetPortal": PORTALS[0], "iqn": self.name, "lun": lun} | fields}, block=block)


@pytest.fixture
def target(machine):
    listening = tgtadm("show", "portal")
    for portal in PORTALS:
        if portal not in listening:
            tgtadm("new", "portal", "--param", f"portal={portal}")
    yield Target(machine, NAME)
    machine.release()
    assert not traces()


def test_only_the_wanted_lun_appears(machine, target):
    """kubernetes/kubernetes#90982"""
    images = [target.add(lun) for lun in [1, 2]]
    process = machine.hold(pod(f"echo kept > /d/f; {SLEEPER}", mounts=["d"]), target.volume("d", 2))
    assert len(scsi_disks()) == 1
    machine.stop(process)
    assert [b"kept" in image.read_bytes() for image in images] == [False, True]


def test_eui_names_ipv6_and_mutual_chap(machine, target):
    other = Target(machine, "eui.02004567a425678d")
    other.add(1, filesystem="ext4", files={"f": b"secret data\n"})
    values = {
        "username": "node",
        "password": "pass word #1 of node",
        "username_in": "array",
        "password_in": "array's=pass1",
    }
    for suffix, direction in [("", []), ("_in", ["--outgoing"])]:
        user = ["--user", values[f"username{suffix}"]]
        tgtadm("new", "account", *user, "--password", values[f"password{suffix}"])
        tgtadm("bind", "account", *other.number, *user, *direction)
    volume = other.volume("d", 1, targetPortal=PORTALS[2], chapAuthSession=True, secretRef={"name": "chap"})

    def documents(**changes):
        data = {f"node.session.auth.{key}": value for key, value in (values | changes).items()}
        return [pod("cat /d/f", mounts=["d"]), volume, document("Secret", "chap", stringData=data)]

    message = machine.refused(*documents(password="a wrong password"))
    assert "CHAP" in message
    assert "a wrong password" not in message

    # It notes every command line, and is found before the real program.
    spy = machine.folder / "iscsiadm"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {machine.folder}/commands\nexec /usr/sbin/iscsiadm "$@"\n')
    spy.chmod(0o755)
    assert machine.up(*documents(), environment={"PATH": f"{machine.folder}:{os.environ['PATH']}"}) == "secret data\n"
    commands = (machine.folder / "commands").read_text()
    assert "--login" in commands
    assert "pass" not in commands


def test_a_login_is_shared_and_a_reused_lun_is_a_new_disk(machine, target):
    """csi-driver-iscsi#19 and kubernetes/kubernetes#59946. The other target's name starts with this one's."""
    target.add(1)
    target.add(2, filesystem="ext4", files={"f": b"old\n"})
    longer = Target(machine, NAME + "0")
    longer.add(1, filesystem="ext4")
    writer = machine.hold(
        pod("while date > /a/f; do sync /a/f; echo tick; sleep 1; done", "writer", mounts=["a"]), target.volume("a", 1)
    )
    (session,) = sessions()
    reader = [pod("cat /b/f", mounts=["b"]), target.volume("b", 2)]
    assert machine.up(*reader, state=machine.folder / "other") == "old\n"
    tgtadm("delete", "logicalunit", *target.number, "--lun", 2)
    target.add(2, filesystem="ext4", files={"f": b"new\n"})
    assert machine.up(*reader) == "new\n"
    machine.up(pod("true", mounts=["c"]), longer.volume("c", 1))
    assert sessions() == [session]
    assert writer.poll() is None
    machine.stop(writer, status=137)


def test_a_path_that_fails_under_io_loses_no_write(machine, target):
    image = target.add(1)
    script = """i=0; until [ -e /d/stop ]; do i=$((i+1))
        echo "record $i;" | dd of=/dev/raw bs=4096 seek=$i conv=sync,notrunc oflag=direct status=none; echo $i
        sleep 0.2; done"""
    workload = pod(script, devices=["raw"], main={"volumeMounts": [{"name": "d", "mountPath": "/d"}]})
    workload["spec"]["volumes"].append({"name": "d", "hostPath": {"path": str(machine.manifests)}})
    process = machine.hold(workload, target.volume("raw", 1, block=True, portals=[PORTALS[1]]))
    assert machine.find("volumes", "raw")["device"].startswith("/dev/dm-")

    def write_more():
        reached = image.read_bytes().count(b"record")
        wait_for(lambda: image.read_bytes().count(b"record") > reached + 5 or process.poll() is not None)

    def active_paths():
        return re.findall(r"\d+:\d+ ([AF]) ", run("dmsetup", "status")).count("A")

    # One of the two was carrying the writes. In the second round only the path that came back can.
    for portal in PORTALS[:2]:
        cut(portal)
        wait_for(lambda: active_paths() == 1)
        wait_for(lambda: "down" in machine.find("volumes", "raw")["waitingFor"])
        write_more()
        if portal == PORTALS[0]:
            tgtadm("new", "portal", "--param", f"portal={portal}")
            wait_for(lambda: active_paths() == 2 and not machine.find("volumes", "raw")["waitingFor"])
    (machine.manifests / "stop").touch()
    count = int(machine.finish(process).output.split()[-1])
    assert re.findall(rb"record (\d+);", image.read_bytes()) == [b"%d" % number for number in range(1, count + 1)]


def test_a_second_machine_is_refused_until_the_hold_is_released(machine, target):
    image = target.add(1)
    script = "echo ready; until [ -e /d/go ]; do sleep 0.5; done; ! echo stale | dd of=/dev/raw conv=sync oflag=direct"
    workload = pod(script, devices=["raw"], main={"volumeMounts": [{"name": "d", "mountPath": "/d"}]})
    workload["spec"]["volumes"].append({"name": "d", "hostPath": {"path": str(machine.manifests)}})
    # A target tells machines apart by their initiator names. multipathd, which would join the two, skips this product.
    tgtadm("update", "logicalunit", *target.number, "--lun", 1, "--params", "product_id=SINGLE")
    first = machine.hold(workload, target.volume("raw", 1, block=True, initiatorName="iqn.2026-01.test:first"))
    second = [
        pod(f"echo fresh > /dev/raw; sync /dev/raw; {SLEEPER}", "second", devices=["raw"]),
        target.volume("raw", 1, block=True, initiatorName="iqn.2026-01.test:second"),
    ]
    other = machine.folder / "other"
    assert "berth volume release" in machine.refused(*second, state=other)
    machine.berth("volume", "release", machine.write(*second), "raw", "--state-dir", other)
    successor = machine.hold(*second, state=other)
    (machine.manifests / "go").touch()
    machine.finish(first)
    machine.stop(successor)
    assert image.read_bytes().startswith(b"fresh")


def test_teardown_finishes_after_the_session_is_lost(machine, target):
    """kubernetes/kubernetes#141839"""
    target.add(1)
    process = machine.hold(pod(SLEEPER, devices=["raw"]), target.volume("raw", 1, block=True, portals=[PORTALS[1]]))
    target.remove()
    wait_for(lambda: all((session / "state").read_text() != "LOGGED_IN\n" for session in sessions()))
    machine.stop(process, status=137)
    assert not traces()


@pytest.mark.parametrize("block", [True, False])
def test_a_pod_can_end_after_its_device_vanishes(machine, target, block):
    """kubernetes/kubernetes#109132. To Berth the disk is a local one."""
    target.add(1, filesystem="ext4")
    node = ["iscsiadm", "-m", "node", "-T", NAME, "-p", PORTALS[0]]
    run(*node, "-o", "new")
    run(*node, "--login")
    try:
        (disk,) = wait_for(scsi_disks)
        workload = pod(SLEEPER, **{"devices" if block else "mounts": ["d"]})
        process = machine.hold(workload, local("d", f"/dev/{disk}", block=block))
        Path(f"/sys/block/{disk}/device/delete").write_text("1")
        wait_for(lambda: "has gone" in machine.find("volumes", "d")["waitingFor"])
        machine.stop(process, status=137)
    finally:
        run(*node, "--logout")
        run(*node, "-o", "delete")
    assert not list(Path("/sys/block").glob("loop*/loop"))


def test_a_kill_leaves_no_login(machine, target, request):
    data = os.urandom(4096)
    target.add(1, filesystem="ext4", files={"f": data})
    manifest = machine.write(pod("sha256sum < /d/f", mounts=["d"]), target.volume("d", 1))
    command = [BERTHD, "up", manifest, "--state-dir", machine.state]
    for step in itertools.count(2, 1 if request.config.getoption("--exhaustive") else 13):
        settings = {"LD_PRELOAD": str(BUILD / "lib/libberth_faults.so"), "FAULTS_KILL_AFTER": str(step)}
        victim = machine.finish(machine.start(*command, environment=settings), None)
        if victim.returncode != -signal.SIGKILL:
            break
        machine.berth("down", "--state-dir", machine.state)
        assert not [*traces(), *machine.leftovers()], f"after step {step}"
    assert (victim.returncode, victim.output.split()[0]) == (0, hashlib.sha256(data).hexdigest())
