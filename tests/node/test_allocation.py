"""Cores, memory and devices. The guest runs the first three too, with control groups of version 2."""

import json
import os
from pathlib import Path

import pytest

from documents import container, limits, local, pod
from machine import wait_for

SLEEPER = "echo ready; sleep 1000"
SHOW_CORES = "grep Cpus_allowed_list /proc/self/status | cut -f2"
CORES = os.sched_getaffinity(0)
IS_VERSION_2 = Path("/sys/fs/cgroup/cgroup.controllers").exists()
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def setting(group, name):
    hierarchy = "" if IS_VERSION_2 else name.split(".")[0]
    return Path(f"/sys/fs/cgroup/{hierarchy}/{group}/{name}").read_text().strip()


def parse_cores(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {core for ends in ranges for core in range(ends[0], ends[-1] + 1)}


def test_qos_classes_get_the_kubelets_values(machine):
    resources = {"requests": {"cpu": "250m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}
    script = "cat /proc/self/oom_score_adj; sleep 1000"
    machine.hold(pod(script, "other", main={"resources": {"requests": {"cpu": "750m"}}}))
    score = int(machine.hold(pod(script, "burstable", main={"resources": resources})).first_line)
    assert score == min(999, 1000 - 1000 * (32 << 20) // (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")))
    assert machine.hold(pod(script, "idle")).first_line == "1000\n"
    machine.hold(pod(script, "fixed", main=limits(cpu="100m", memory="64Mi")))

    groups = {item["name"]: Path(item["cgroup"]) for item in machine.status()["pods"]}
    assert groups["default/fixed"].parent.name == machine.cgroup
    assert groups["default/idle"].parent.name == "besteffort"
    group = groups["default/burstable"]
    if IS_VERSION_2:
        expected = {"cpu.weight": "10", "cpu.max": "50000 100000", "memory.max": "67108864"}
        assert [setting(level, "memory.oom.group") for level in [group, group / "container-main"]] == ["0", "1"]
        assert [setting(tier, "cpu.weight") for tier in [group.parent, groups["default/idle"].parent]] == ["39", "1"]
    else:
        expected = {"cpu.shares": "256", "cpu.cfs_quota_us": "50000", "memory.limit_in_bytes": "67108864"}
        assert [setting(tier, "cpu.shares") for tier in [group.parent, groups["default/idle"].parent]] == ["1024", "2"]
    for level in [group, group / "container-main"]:
        assert {name: setting(level, name) for name in expected} == expected


def test_a_memory_limit_is_enforced(machine):
    machine.finish(
        machine.start_up(pod("exec dd if=/dev/zero of=/dev/null bs=200M count=1", main=limits(memory="32Mi"))), 137
    )


@needs_two_cores
def test_an_exclusive_core_is_taken_from_the_others_and_given_back(machine):
    machine.hold(pod(SLEEPER, "sharing"))
    group = machine.find("pods", "default/sharing")["cgroup"] + "/container-main"
    before = parse_cores(setting(group, "cpuset.cpus"))
    other_state = machine.folder / "other"
    process = machine.hold(pod(f"{SHOW_CORES}; sleep 1000", main=limits(cpu=1, memory="64Mi")), state=other_state)
    (core,) = parse_cores(process.first_line)
    assert parse_cores(setting(group, "cpuset.cpus")) == before - {core}
    assert parse_cores(machine.up(pod(SHOW_CORES, "late"))) == before - {core}
    assert "exclusive cores" in machine.refused(pod("true", "greedy", main=limits(cpu=len(before) - 1, memory="64Mi")))
    machine.stop(process)
    assert parse_cores(setting(group, "cpuset.cpus")) == before


@needs_two_cores
def test_containers_get_different_cores_and_an_init_container_reuses_them(machine):
    one = limits(cpu=1, memory="64Mi")
    first, a, b = (container(SHOW_CORES, name, **one) for name in ["first", "a", "b"])
    of_init, *others = machine.up(pod("", initContainers=[first], containers=[a, b])).split()
    assert len(set(others)) == 2
    assert of_init in others


@pytest.fixture
def widgets(machine):
    """Two devices that are harmless and that no container has by default: empty disks."""
    for number in range(2):
        (machine.folder / f"widget{number}").symlink_to(machine.disk(1))
    machine.configure(resources=[{"name": "example.com/widget", "paths": [f"{machine.folder}/widget*"]}])
    script = "cd /dev; head -c1 widget* > null; ls widget*; sleep 1000"
    return lambda name: pod(script, name, main=limits(**{"example.com/widget": 1}))


def devices(machine):
    return {item["name"]: item for item in json.loads(machine.berth("devices", "--json").output)["accelerators"]}


def test_a_device_is_never_given_out_twice(machine, widgets):
    first = machine.hold(widgets("a"))
    second = machine.hold(widgets("b"), state=machine.folder / "other")
    assert {first.first_line, second.first_line} == {"widget0\n", "widget1\n"}
    assert "held by pod default/a" in machine.refused(widgets("c"))
    as_volume = local("data", machine.folder / "widget0", block=True)
    assert "is held by" in machine.refused(pod("true", "c", devices=["data"]), as_volume)
    listed = devices(machine)["example.com/widget=widget0"]
    number = (machine.folder / "widget0").stat().st_rdev
    assert (listed["holder"], listed["number"]) == ("pod default/a", f"{os.major(number)}:{os.minor(number)}")
    machine.stop(first)
    assert machine.hold(widgets("c")).first_line == first.first_line


def test_a_disabled_device_waits_until_it_is_enabled(machine, widgets):
    for number in range(2):
        machine.berth("device", "disable", f"example.com/widget=widget{number}")
        machine.cleanup.callback(machine.berth, "device", "enable", f"widget{number}")
    assert devices(machine)["example.com/widget=widget1"]["health"] == "disabled"
    machine.apply("a", widgets("a"))
    machine.daemon()
    wait_for(lambda: "disabled" in machine.find("pods", "default/a")["waitingFor"])
    machine.berth("device", "enable", "widget1")
    assert wait_for(lambda: machine.log_of("a")) == "widget1\n"
    assert "no device" in machine.berth("device", "disable", "nothing", status=1).errors


def test_disks_are_listed_disabled_and_refreshed(machine):
    image = machine.image()
    device = machine.attach(image)
    documents = [pod(SLEEPER, mounts=["data"]), local("data", device)]

    def listed():
        return next(
            disk for disk in json.loads(machine.berth("devices", "--json").output)["disks"] if disk["path"] == device
        )

    machine.berth("device", "disable", device)
    assert "is disabled" in machine.refused(*documents)
    machine.berth("device", "enable", Path(device).name)
    machine.hold(*documents)
    assert (listed()["health"], listed()["holder"], listed()["size"]) == ("healthy", "volume data", 16 << 20)
    os.truncate(image, 32 << 20)
    machine.berth("device", "refresh", device)
    assert listed()["size"] == 32 << 20
    assert "volume data" in machine.berth("devices").output


def test_a_gpu_comes_with_what_its_cdi_file_lists(machine):
    library = machine.folder / "libdriver.so"
    library.write_text("driver\n")
    nodes = [{"path": f"/dev/gpu{number}", "hostPath": machine.disk(1)} for number in range(2)]
    names = {"0": nodes[:1], "1": nodes[1:], "GPU-uuid-0": nodes[:1], "all": nodes}
    spec = {
        "cdiVersion": "0.6.0",
        "kind": "example.com/gpu",
        "devices": [{"name": name, "containerEdits": {"deviceNodes": some}} for name, some in names.items()],
        "containerEdits": {
            "env": ["DRIVER=1.2"],
            "deviceNodes": [{"path": "/dev/gpuctl", "hostPath": "/dev/null"}],
            "mounts": [{"hostPath": str(library), "containerPath": "/driver/lib.so", "options": ["ro", "bind"]}],
        },
    }
    (machine.folder / "cdi").mkdir()
    (machine.folder / "cdi/gpu.json").write_text(json.dumps(spec))
    (machine.folder / "cdi/broken.yaml").write_text("kind: [")
    assert [name for name in devices(machine) if "example" in name] == ["example.com/gpu=0", "example.com/gpu=1"]
    script = "echo /dev/gpu* $DRIVER `cat /driver/lib.so`"
    assert machine.up(pod(script, main=limits(**{"example.com/gpu": 1}))) == "/dev/gpu0 /dev/gpuctl 1.2 driver\n"
    assert "2 can be had" in machine.refused(
        pod("true", main=limits(**{"example.com/gpu": 3})), options=["--timeout", 0]
    )
