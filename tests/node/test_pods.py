"""Containers: what they see, how they end, and what they may do."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from documents import claim, container, document, pod
from machine import run, wait_for

SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
USES_SCRATCH = {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}


def test_the_workloads_streams_and_status_are_passed_on(machine):
    result = machine.finish(machine.start_up(pod("echo out; echo err >&2; exit 7")), status=7)
    assert (result.output, result.errors) == ("out\n", "err\n")
    assert not machine.leftovers()


def test_long_output_arrives_whole(machine):
    assert machine.up(pod("seq 200000")).split() == [str(number) for number in range(1, 200001)]


def test_the_host_image_shows_only_programs(machine):
    script = "ls /; echo; ls /etc; echo; ls /opt/berth/bin; echo; touch /usr/x /etc/x /x 2>&1 | grep -c Read-only"
    top, etc, commands, refusals = (set(part.split()) for part in machine.up(pod(script)).split("\n\n"))
    assert top <= {"bin", "dev", "etc", "lib", "lib32", "lib64", "opt", "proc", "sbin", "sys", "tmp", "usr"}
    assert etc == {"alternatives", "group", "hostname", "hosts", "ld.so.cache", "passwd"}
    assert commands == {"berth", "berthd"}
    assert refusals == {"3"}


def test_an_unpacked_image_is_never_written_to(machine):
    root = machine.folder / "root,with:marks"
    for file in ["/bin/sh", *(word for word in run("ldd", "/bin/sh").split() if word.startswith("/"))]:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    before = sorted(root.rglob("*"))
    assert (
        machine.up(pod("echo changed > /note; read x < /note; echo $x", main={"image": f"dir:{root}"})) == "changed\n"
    )
    assert sorted(root.rglob("*")) == before


def test_containers_share_a_loopback_and_nothing_else(machine):
    script = "readlink /proc/self/ns/net; tail -n +3 /proc/net/dev | cut -d: -f1; cat /sys/class/net/lo/flags; hostname"
    lines = machine.up(pod("", initContainers=[container(script, "first")], containers=[container(script)])).split()
    assert lines[:4] == lines[4:]
    assert lines[0] != str(Path("/proc/self/ns/net").readlink())
    assert lines[1:4] == ["lo", "0x9", "test"]
    host = machine.up(pod("readlink /proc/self/ns/net", hostNetwork=True)).strip()
    assert host == str(Path("/proc/self/ns/net").readlink())


def test_init_containers_run_in_order_and_can_fail_the_pod(machine):
    steps = [container(f"echo {name} >> /scratch/log", name, **USES_SCRATCH) for name in "ab"]
    assert machine.up(pod("cat /scratch/log", main=USES_SCRATCH, initContainers=steps, **SCRATCH)) == "a\nb\n"
    failed = machine.finish(machine.start_up(pod("echo ran", initContainers=[container("exit 5", "a")])), status=5)
    assert failed.output == ""


def test_restart_policies(machine):
    script = "echo run | tee -a /scratch/runs; [ `wc -l < /scratch/runs` -ge 3 ]"
    assert machine.up(pod(script, main=USES_SCRATCH, restartPolicy="OnFailure", **SCRATCH)) == "run\n" * 3
    always = machine.hold(pod("echo run", restartPolicy="Always"))
    assert always.stdout.readline() == "run\n"
    machine.stop(always)


def test_a_signal_reaches_the_workload_and_everything_is_released(machine):
    script = "trap 'echo bye; exit 3' TERM; echo ready; sleep 1000 & wait"
    process = machine.hold(pod(script, mounts=["data"], terminationGracePeriodSeconds=200), claim("data"))
    assert machine.stop(process, status=3).output == "bye\n"
    assert not machine.leftovers()


def test_a_second_signal_kills(machine):
    process = machine.hold(pod("echo ready; sleep 1000", terminationGracePeriodSeconds=1000))
    process.send_signal(signal.SIGINT)
    assert "is stopping" in process.stderr.readline()
    machine.stop(process, status=137)


def test_a_killed_command_takes_its_containers_with_it(machine):
    process = machine.hold(pod("echo ready; sleep 1000"))
    process.kill()
    assert process.stdout.read() == ""
    wait_for(lambda: "not running" in machine.berth("status").output)


def test_a_deadline_ends_the_pod(machine):
    result = machine.finish(machine.start_up(pod("sleep 1000", activeDeadlineSeconds=1)), status=137)
    assert "activeDeadlineSeconds" in result.errors


def test_a_missing_program_is_an_error_whatever_the_policy(machine):
    assert "no-such" in machine.refused(pod("", main={"command": ["no-such"]}, restartPolicy="Always"))


def test_environment_and_files_from_secrets_and_config_maps(machine):
    secret = document("Secret", "keys", data={"token": "czNjcjN0"})
    config = document("ConfigMap", "settings", data={"mode": "fast", "other": "x"})
    main = {
        "envFrom": [{"prefix": "C_", "configMapRef": {"name": "settings"}}],
        "env": [
            {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}},
            {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "BOTH", "value": "$(POD); `$(C_mode)`"},
        ],
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}, {"name": "settings", "mountPath": "/settings"}],
    }
    volumes = [
        {"name": "keys", "secret": {"secretName": "keys", "defaultMode": 0o400}},
        {"name": "settings", "configMap": {"name": "settings", "items": [{"key": "mode", "path": "a/b"}]}},
    ]
    script = (
        'echo $TOKEN "$BOTH" `cat /keys/token; stat -c " %a" /keys/token; stat -fc %T /keys; find /settings -type f`'
    )
    process = machine.hold(pod(f"{script}; sleep 1000", main=main, volumes=volumes), secret, config)
    assert process.first_line == "s3cr3t test; `fast` s3cr3t 400 tmpfs /settings/a/b\n"

    assert "s3cr3t" not in str(machine.status())
    assert "s3cr3t" not in run("ps", "-eww", "-o", "args")
    on_disk = run("find", machine.state, "-xdev", "-type", "f").split()
    assert on_disk
    assert not [file for file in on_disk if b"s3cr3t" in Path(file).read_bytes()]
    assert not [path for path in [machine.state, *machine.state.glob("agents/*/*.sock")] if path.stat().st_mode & 0o077]
    assert "s3cr3t" not in machine.stop(process).errors


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ({}, "0 0 CapEff:00000000a80425fb NoNewPrivs:0"),
        (
            {"runAsUser": 7, "runAsGroup": 8, "allowPrivilegeEscalation": False},
            "7 8 CapEff:0000000000000000 NoNewPrivs:1",
        ),
        ({"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}}, "0 0 CapEff:0000000000000001 NoNewPrivs:0"),
    ],
)
def test_security_context(machine, context, expected):
    script = "echo `id -u` `id -g` `grep -E 'CapEff|NoNew' /proc/self/status | tr -d '\t'`"
    assert machine.up(pod(script, main={"securityContext": context})).strip() == expected


def test_the_default_seccomp_profile_refuses_new_namespaces(machine):
    context = {"seccompProfile": {"type": "RuntimeDefault"}}
    assert "not permitted" in machine.up(pod("! unshare --user true 2>&1", securityContext=context))


def test_a_pod_cannot_open_a_disk_that_it_was_not_given(machine):
    number = Path(machine.disk()).stat().st_rdev
    script = f"mknod /dev/other b {os.major(number)} {os.minor(number)}; ! head -c1 /dev/other 2>&1"
    assert "not permitted" in machine.up(pod(script))
