"""What is read and what is refused. `--dry-run` needs no root."""

import json
import subprocess
import textwrap

import pytest

from documents import bound, claim, container, document, limits, local, pod
from machine import BERTH, flatten

PLAIN = """\
apiVersion: v1
kind: Pod
metadata:
  name: test
spec:
  containers:
  - &first
    name: a
    image: host
    command: [sh, -c, "echo é"]
  - <<: *first
    name: b
"""


@pytest.fixture
def plan(tmp_path):
    def plan(*documents, status=0):
        file = tmp_path / "pod.yaml"
        is_raw = isinstance(documents[0], bytes)
        file.write_bytes(documents[0] if is_raw else "\n---\n".join(map(json.dumps, flatten(documents))).encode())
        command = [BERTH, "up", file, "--dry-run", "--state-dir", tmp_path / "state"]
        result = subprocess.run(command, text=True, capture_output=True, timeout=100, check=False)
        assert result.returncode == status, result.stderr
        assert not (tmp_path / "state").exists()
        assert status == 0 or "advice: " in result.stderr
        return result.stderr if status else result.stdout

    return plan


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f"# A comment\n---\n{PLAIN}---\n".encode(),
        textwrap.indent(PLAIN, "  ").rstrip().encode(),
    ],
)
def test_a_file_as_editors_save_it_gives_the_same_plan(plan, saved):
    expected = plan(PLAIN.encode())
    assert 'container b: "sh" "-c" "echo é"' in expected
    assert plan(saved) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (PLAIN.replace("image:", "imagePullSecret: x\n    image:"), "pod.yaml:9: spec.containers[0].imagePullSecret"),
        (PLAIN + PLAIN, "pod.yaml:13: apiVersion is given twice"),
        (PLAIN.replace("  name: test", "\tname: test"), "pod.yaml:"),
        (PLAIN.replace("Pod", "Deployment"), "cannot run a Deployment"),
        (PLAIN.replace("test", "../x"), "not a valid name"),
        ("a: &a [*a]", "levels deep"),
        ("", "has no Pod"),
        ("x" * (5 << 20), "over 4 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_is_refused_with_its_line(plan, text, complaint):
    assert complaint in plan(text.encode(), status=1)


def iscsi(**fields):
    source = {"targetPortal": "127.0.0.1", "iqn": "iqn.2026-01.test:a", "lun": 1} | fields
    return [pod("true", mounts=["d"]), *bound("d", {"iscsi": source})]


def mounted(**fields):
    return pod("true", volumes=[{"name": "d"}], main={"volumeMounts": [{"name": "d", "mountPath": "/d"} | fields]})


ELSEWHERE = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["another-machine"]}
USES_D = pod("true", mounts=["d"])


@pytest.mark.parametrize(
    ("documents", "complaint"),
    [
        ([pod("true", main={"image": "ubuntu:24.04"})], "does not pull images"),
        ([pod("true", main={"livenessProbe": {}})], "livenessProbe"),
        ([pod("true", main={"ports": [{"containerPort": 1, "hostPort": 2}]})], "hostPort"),
        ([pod("true", nodeSelector={"a": "b"})], "nodeSelector"),
        ([pod("true", main=limits(memory="64MB"))], "not an amount"),
        ([pod("true", main=limits(memory="64m"))], "nothing can start in 1 bytes"),
        ([pod("true", main=limits(**{"hugepages-2Mi": "2Mi"}))], "cannot allocate"),
        ([pod("true", securityContext={"runAsNonRoot": True})], "would run as root"),
        ([pod("true", mounts=["d"], volumes=[{"name": "d", "nfs": {}}])], "nfs"),
        ([pod("true", mounts=["d"], volumes=[])], "no volume named d"),
        ([mounted(subPath="a/../../b")], "leaves its volume"),
        ([mounted(mountPropagation="Bidirectional")], "only a privileged"),
        ([USES_D], "no PersistentVolumeClaim d"),
        ([USES_D, claim("d", volumeMode="Block")], "volumeDevices"),
        ([USES_D, claim("d", storageClassName="gp3")], "berth-xfs"),
        ([USES_D, local("d", "/x", "btrfs")], "ext4 or xfs"),
        ([USES_D, local("d", "/x", persistentVolumeReclaimPolicy="Delete")], "Retain"),
        ([USES_D, local("d", "/x", mode="ReadOnlyMany")[0], claim("d", volumeName="d")], "accessModes"),
        ([USES_D, local("a", "/x")[0], local("b", "/y")[0], claim("d")], "more than one way"),
        (
            [
                USES_D,
                local("d", "/x", nodeAffinity={"required": {"nodeSelectorTerms": [{"matchExpressions": [ELSEWHERE]}]}}),
            ],
            "another machine",
        ),
        (iscsi(iqn="iqn.x --op delete"), "not an iSCSI name"),
        (iscsi(targetPortal="-x"), "not an iSCSI portal"),
        ([USES_D, bound("d", {"iscsi": iscsi()[1]["spec"]["iscsi"]}, mode="ReadWriteMany")], "two machines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_refused(plan, documents, complaint):
    assert complaint in plan(*documents, status=1)


def test_a_claim_finds_the_one_volume_that_fits(plan):
    volumes = [local("a", "/x", block=True)[0], local("b", "/y")[0]]
    assert "volume d: /y" in plan(USES_D, volumes, claim("d"))


def test_portals_are_completed_and_secrets_are_not_shown(plan):
    values = {"node.session.auth.username": "user", "node.session.auth.password": "s3cr3t"}
    documents = iscsi(portals=["::1", "[::1]:3261", "127.0.0.1:3260"], chapAuthSession=True, secretRef={"name": "chap"})
    text = plan(*documents, document("Secret", "chap", stringData=values))
    assert "at 127.0.0.1:3260, [::1]:3260, [::1]:3261" in text
    assert "s3cr3t" not in text
    values["node.session.auth.password"] += "\nnode.startup = automatic"
    message = plan(*documents, document("Secret", "chap", stringData=values), status=1)
    assert "line break" in message
    assert "s3cr3t" not in message


def test_a_volume_takes_its_users_selinux_label(plan):
    def user(name, level):
        context = {"seLinuxOptions": {"level": level}}
        return container("true", name, securityContext=context, volumeMounts=[{"name": "d", "mountPath": "/d"}])

    same = pod("", mounts=["d"], containers=[user("a", "s0:c1,c2"), user("b", "s0:c1,c2")])
    assert "context system_u:object_r:container_file_t:s0:c1,c2" in plan(same, claim("d"))
    different = pod("", mounts=["d"], containers=[user("a", "s0:c1,c2"), user("b", "s0:c3")])
    assert "different SELinux labels" in plan(different, claim("d"), status=1)


@pytest.mark.parametrize("arguments", [["up"], ["up", "a", "--unknown"], ["device"], ["device", "melt", "a"]])
def test_wrong_usage_has_status_2(arguments):
    assert subprocess.run([BERTH, *arguments], capture_output=True, check=False).returncode == 2
