"""berthd with a folder of manifests."""

import json
import re
import time
from pathlib import Path

from documents import claim, document, local, pod
from machine import mounts_below, run, wait_for

COUNTER = "while true; do date >> /data/log; echo tick; sleep 0.05; done"
SLEEPER = "echo started; sleep 1000"


def wait_until_ready(machine, name="test"):
    wait_for(lambda: machine.log_of(name) and machine.find("pods", f"default/{name}").get("state") == "ready")


def test_pods_follow_their_files(machine):
    daemon = machine.daemon()
    file = machine.apply("a", pod("echo one > /data/f; echo started; sleep 1000", mounts=["data"]), claim("data"))
    wait_until_ready(machine)
    assert machine.find("volumes", "default_data")["state"] == "mounted"
    assert re.search(r"default_data +mounted +/dev/loop", machine.berth("status").output)
    machine.apply("a", pod("cat /data/f; sleep 1000", mounts=["data"]), claim("data"))
    wait_for(lambda: "one" in machine.log_of("test"))
    file.unlink()
    wait_for(lambda: not any(machine.status().values()) and not list(machine.state.glob("results/*/*")))
    machine.stop(daemon, status=0)
    assert not machine.leftovers()
    for line in (machine.folder / "daemon.log").read_text().splitlines():
        assert json.loads(line)["level"] == "info"


def test_a_finished_pod_is_released_and_never_run_again(machine):
    machine.apply("a", pod("echo ran; exit 4", mounts=["data"]), claim("data"))
    for _ in range(2):
        daemon = machine.daemon()
        wait_for(
            lambda: machine.find("pods", "default/test").get("phase") == "Failed" and not machine.status()["volumes"]
        )
        assert machine.find("pods", "default/test")["status"] == 4
        machine.stop(daemon, status=0)
    assert machine.log_of("test") == "ran\n"


def test_a_pod_runs_on_while_the_daemon_is_killed_and_replaced(machine):
    machine.apply("a", pod(f"echo started; {COUNTER}", mounts=["data"], restartPolicy="Always"), claim("data"))
    daemon = machine.daemon()
    wait_until_ready(machine)
    mounts = mounts_below(machine.state)
    daemon.kill()
    daemon.wait()
    assert machine.find("volumes", "default_data")["state"] == "uncertain"
    ticks = machine.log_of("test").count("tick")
    wait_for(lambda: machine.log_of("test").count("tick") > ticks + 1)
    machine.daemon()
    wait_until_ready(machine)
    assert machine.log_of("test").count("started") == 1
    assert mounts_below(machine.state) == mounts


def test_a_pod_that_went_while_the_daemon_was_down_leaves_nothing(machine):
    """kubernetes/kubernetes#60987. test_faults.py kills the teardown itself."""
    file = machine.apply("a", pod(SLEEPER, mounts=["data"]), claim("data"))
    daemon = machine.daemon()
    wait_until_ready(machine)
    daemon.kill()
    daemon.wait()
    file.unlink()
    machine.daemon()
    wait_for(lambda: not any(machine.status().values()))
    assert not [*machine.state.glob("agents/daemon/*/*"), *machine.agents_loops()]


def test_a_mistake_in_a_file_stops_no_pod(machine):
    documents = [pod(SLEEPER, mounts=["data"]), claim("data")]
    file = machine.apply("a", *documents)
    daemon = machine.daemon("--leave-running")
    wait_until_ready(machine)
    for text, complaint in [("kind: [", "not YAML"), ("", "is empty"), (json.dumps(documents[0]), "no Persistent")]:
        file.write_text(text)
        wait_for(lambda: complaint in str(machine.status()["problems"]))
    machine.stop(daemon, status=0)
    machine.daemon()
    assert machine.find("volumes", "default_data")["waitingFor"] == "the manifests to be corrected"
    machine.apply("a", *documents)
    wait_until_ready(machine)
    assert machine.log_of("test") == "started\n"


def test_a_pod_waits_for_devices_that_appear_late(machine):
    """kubernetes/kubernetes#125579"""
    disk, accelerator = machine.folder / "late-disk", machine.folder / "late-accelerator"
    machine.configure(resources=[{"name": "example.com/late", "paths": [str(accelerator)]}])
    main = {"resources": {"limits": {"example.com/late": 1}}}
    machine.apply("a", pod(SLEEPER, mounts=["data"], main=main), local("data", disk))
    machine.daemon()
    wait_for(lambda: "does not exist" in machine.find("volumes", "data").get("waitingFor", ""))
    wait_for(lambda: "example.com/late" in machine.find("pods", "default/test")["waitingFor"])
    disk.symlink_to(machine.disk())
    run("mknod", accelerator, "c", 1, 3)
    wait_until_ready(machine)


def test_up_waits_for_a_device_until_its_timeout(machine):
    late = machine.folder / "late"
    documents = [pod("echo ran", mounts=["data"]), local("data", late)]
    assert "does not exist" in machine.refused(*documents, options=["--timeout", 0.1])
    process = machine.start_up(*documents)
    assert "waiting" in process.stderr.readline()
    late.symlink_to(machine.disk())
    assert machine.finish(process).output == "ran\n"


def test_a_hung_device_blocks_no_other(machine):
    carrier = machine.mount(machine.disk(64, "ext4"))
    hung = machine.attach(machine.image(folder=carrier))
    machine.daemon()
    run("fsfreeze", "--freeze", carrier)
    try:
        machine.apply("a", pod(SLEEPER, "stuck", mounts=["hung"]), local("hung", hung))
        wait_for(lambda: "formatting" in machine.find("volumes", "hung").get("waitingFor", ""))
        machine.apply("b", pod("echo ran", "free", mounts=["data"]), claim("data"))
        wait_for(lambda: machine.log_of("free") and not machine.find("volumes", "default_data"))
        assert machine.find("volumes", "hung")["state"] == "uncertain"
    finally:
        run("fsfreeze", "--unfreeze", carrier)
    wait_until_ready(machine, "stuck")


def test_a_mount_that_someone_removes_is_made_again(machine):
    machine.apply("a", pod(SLEEPER, mounts=["data"]), claim("data"))
    machine.daemon()
    wait_until_ready(machine)
    mounts = set(mounts_below(machine.state))
    for point in mounts:
        if "/volumes/" in point:
            run("umount", point)
    wait_for(lambda: set(mounts_below(machine.state)) == mounts)


def test_a_changed_config_map_reaches_the_running_pod(machine):
    script = "echo started; until grep -s new /c/b; do sleep 0.05; done; ls /c"
    workload = pod(script, mounts=["c"], volumes=[{"name": "c", "configMap": {"name": "c"}}])
    machine.apply("a", workload, document("ConfigMap", "c", data={"a": "old"}))
    machine.daemon()
    wait_until_ready(machine)
    machine.apply("a", workload, document("ConfigMap", "c", data={"b": "new"}))
    wait_for(lambda: machine.find("pods", "default/test")["phase"] == "Succeeded")
    assert machine.log_of("test") == "started\nnew\nb\n"


def test_a_killed_supervisor_is_replaced(machine):
    machine.apply("a", pod(SLEEPER, restartPolicy="Always"))
    machine.daemon()
    wait_until_ready(machine)
    lines = run("ps", "-eww", "-o", "pid,args").splitlines()
    (supervisor,) = (line.split()[0] for line in lines if f"supervise {machine.state}/" in line)
    run("kill", "-KILL", supervisor)
    wait_for(lambda: machine.log_of("test") == "started\n" * 2)


def test_an_idle_daemon_sleeps_and_is_small(machine):
    machine.apply("a", pod(SLEEPER, mounts=["data"]), claim("data"))
    daemon = machine.daemon()
    wait_until_ready(machine)

    def read(field):
        return int(re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text(), re.M)[1])

    def sleeps_for_two_seconds():
        before = read("voluntary_ctxt_switches")
        time.sleep(2)
        return read("voluntary_ctxt_switches") == before

    wait_for(sleeps_for_two_seconds)
    assert read("Threads") == 1
    assert read("VmRSS") < 20 << 10
