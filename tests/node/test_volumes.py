"""Volumes of each kind, as a pod sees them."""

import os

import pytest

from documents import bound, claim, container, local, pod
from machine import BERTHD, checksum, loop_backings, mounts_below, run, wait_for


@pytest.mark.parametrize(("storage_class", "filesystem"), [("berth", "ext4"), ("berth-xfs", "xfs")])
def test_a_claim_gets_a_volume_that_keeps_its_data(machine, storage_class, filesystem):
    data = claim("data", "300Mi", storageClassName=storage_class)
    assert machine.up(pod("echo kept > /data/f; findmnt -no FSTYPE /data", mounts=["data"]), data).strip() == filesystem
    assert not machine.leftovers()
    assert machine.up(pod("cat /data/f", mounts=["data"]), data) == "kept\n"


def test_space_stays_reserved_whatever_the_pod_discards(machine):
    documents = [claim("data", "32Mi"), claim("raw", "32Mi", volumeMode="Block")]
    script = "blkdiscard /dev/raw || true; fstrim /data || true; echo ready; sleep 1000"
    context = {"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}
    process = machine.hold(pod(script, mounts=["data"], devices=["raw"], main=context), documents)
    sizes = [image.stat().st_blocks * 512 for image in machine.state.glob("volumes/*.img")]
    assert len(sizes) == 2
    assert min(sizes) >= 32 << 20
    machine.stop(process)
    assert not machine.leftovers()


def test_a_volume_that_does_not_fit_is_refused_and_leaves_no_file(machine):
    state = machine.mount(machine.disk(32, "ext4")) / "state"
    assert "MiB free" in machine.refused(pod("true", mounts=["data"]), claim("data", "64Mi"), state=state)
    assert not list(state.glob("volumes/*"))


@pytest.mark.parametrize(("filesystem", "sector_size"), [("ext4", 512), ("ext4", 4096), ("xfs", 512)])
def test_a_blank_device_is_formatted(machine, filesystem, sector_size):
    device = machine.attach(machine.image(300 if filesystem == "xfs" else 16), "--sector-size", sector_size)
    volume = local("data", device, filesystem, mountOptions=["noatime"])
    assert "noatime" in machine.up(pod("echo kept > /data/f; findmnt -no OPTIONS /data", mounts=["data"]), volume)
    run(*(["xfs_repair", "-n"] if filesystem == "xfs" else ["e2fsck", "-fn"]), device)
    assert machine.up(pod("cat /data/f", mounts=["data"]), volume) == "kept\n"


def test_folders_and_image_files_are_local_volumes_too(machine):
    folder = machine.folder / "data"
    folder.mkdir()
    image = machine.image(filesystem="ext4", files={"f": b"from the image\n"})
    machine.up(pod("cp /b/f /a/", mounts=["a", "b"]), local("a", folder), local("b", image))
    assert (folder / "f").read_text() == "from the image\n"


def test_a_raw_device_is_given_as_it_is_and_held_open(machine):
    image = machine.image()
    device = machine.attach(image)
    script = "printf hello | dd of=/dev/raw conv=notrunc status=none; echo ready; sleep 1000"
    process = machine.hold(pod(script, devices=["raw"]), local("raw", device, block=True))
    machine.detach(device)
    assert loop_backings()[device] == str(image), "its number cannot pass to another disk"
    machine.stop(process)
    wait_for(lambda: loop_backings().get(device) != str(image))
    assert image.read_bytes()[:6] == b"hello\0"


@pytest.mark.parametrize("block", [False, True])
def test_a_read_only_volume_keeps_every_byte(machine, block):
    image = machine.image(filesystem="ext4", files={"f": b"kept\n"})
    before = checksum(image)
    volume = local("data", machine.attach(image), mode="ReadOnlyMany", block=block)
    if block:
        workload = pod("grep -ac kept /dev/data; ! dd if=/dev/zero of=/dev/data count=9", devices=["data"])
    else:
        workload = pod("grep -c kept /data/f; ! touch /data/g", mounts=["data"])
    assert machine.up(workload, volume) == "1\n"
    assert checksum(image) == before


@pytest.mark.parametrize("where", ["claim", "mount", "device"])
def test_a_pod_can_ask_for_read_only(machine, where):
    if where == "device":
        workload = pod("head -c1 /dev/data; ! dd if=/dev/zero of=/dev/data count=1", devices=["data"])
    else:
        workload = pod("ls /data; ! touch /data/g", mounts=["data"])
    spec = workload["spec"]
    place = (
        spec["containers"][0]["volumeMounts"][0] if where == "mount" else spec["volumes"][0]["persistentVolumeClaim"]
    )
    place["readOnly"] = True
    machine.up(workload, claim("data", volumeMode="Block" if where == "device" else "Filesystem"))


def test_a_volume_that_no_container_uses_is_not_touched(machine):
    workload = pod("true", volumes=[{"name": "idle", "persistentVolumeClaim": {"claimName": "idle"}}])
    machine.up(workload, local("idle", machine.folder / "absent"))


@pytest.mark.parametrize("medium", ["", "Memory"])
def test_an_empty_dir_is_held_to_its_size_and_then_goes(machine, medium):
    volumes = [{"name": "s", "emptyDir": {"medium": medium, "sizeLimit": "8Mi"}}]
    script = "ls -A /s; head -c 1M /dev/zero > /s/a; ! head -c 9M /dev/zero 2>&1 > /s/b"
    output = machine.up(pod(script, mounts=["s"], volumes=volumes, securityContext={"runAsUser": 5}))
    assert output.startswith("head: ")
    assert "No space" in output
    assert not list(machine.state.glob("volumes/*"))


@pytest.mark.parametrize(
    ("name", "kind", "complaint"),
    [
        ("folder", "Directory", None),
        ("file", "File", None),
        ("new/folder", "DirectoryOrCreate", None),
        ("new", "FileOrCreate", None),
        ("/dev/null", "CharDevice", None),
        ("file", "Directory", "is a File"),
        ("folder", "FileOrCreate", "is a Directory"),
        ("/dev/null", "BlockDevice", "is a CharDevice"),
        ("file", "Socket", "is a File"),
        ("absent", "Directory", "does not exist"),
        ("absent/file", "FileOrCreate", "does not exist"),
    ],
)
def test_host_paths_have_their_type_checked(machine, name, kind, complaint):
    (machine.folder / "folder").mkdir()
    (machine.folder / "file").touch()
    path = machine.folder / name
    workload = pod(
        "stat -c %i /h", mounts=["h"], volumes=[{"name": "h", "hostPath": {"path": str(path), "type": kind}}]
    )
    if complaint:
        assert complaint in machine.refused(workload)
    else:
        assert int(machine.up(workload)) == path.stat().st_ino


def with_sub_path(script, sub_path, prepare):
    whole = [{"name": "data", "mountPath": "/data"}]
    part = {"volumeMounts": [{"name": "data", "mountPath": "/part", "subPath": sub_path}]}
    return pod(script, mounts=["data"], main=part, initContainers=[container(prepare, "prepare", volumeMounts=whole)])


def test_a_sub_path_shows_a_part_of_the_volume(machine):
    prepare = "mkdir /data/a; echo inside > /data/a/f; ln -s a /data/link"
    assert machine.up(with_sub_path("cat /part/f", "link", prepare), claim("data")) == "inside\n"
    assert machine.up(with_sub_path("cat /part", "a/f", "true"), claim("data")) == "inside\n"
    machine.up(with_sub_path("touch /part/made", "new/deep/", "true"), claim("data"))
    machine.up(pod("test -f /data/new/deep/made", mounts=["data"]), claim("data"))


@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_sub_path_cannot_leave_its_volume(machine, is_absolute):
    outside = machine.folder / "outside"
    outside.mkdir()
    target = outside if is_absolute else "../" * 12 + str(outside)
    assert "leads out" in machine.refused(with_sub_path("true", "l/new", f"ln -s {target} /data/l"), claim("data"))
    assert not list(outside.iterdir())


def test_mounts_propagate_as_asked(machine):
    shared = machine.mount("test", "-t", "tmpfs", "--make-shared")
    for name in ["in", "out"]:
        (shared / name).mkdir()
    main = {
        "securityContext": {"privileged": True},
        "volumeMounts": [
            {"name": "h", "mountPath": f"/{mode}", "mountPropagation": mode}
            for mode in ["None", "HostToContainer", "Bidirectional"]
        ],
    }
    script = """mount -t tmpfs t /Bidirectional/out; echo from-pod > /Bidirectional/out/f; echo ready
        until [ -e /HostToContainer/in/f ]; do sleep 0.05; done; ls /None/in"""
    process = machine.hold(pod(script, main=main, volumes=[{"name": "h", "hostPath": {"path": str(shared)}}]))
    assert (shared / "out/f").read_text() == "from-pod\n"
    run("mount", "-t", "tmpfs", "t", shared / "in")
    (shared / "in/f").touch()
    assert machine.finish(process).output == ""
    assert len(mounts_below(shared)) == 2


def test_fs_group_and_the_volumes_annotation(machine):
    outside = machine.folder / "outside"
    outside.touch(0o600)
    folder = machine.folder / "data"
    (folder / "sub").mkdir(0o755, parents=True)
    (folder / "sub/file").touch(0o600)
    (folder / "link").symlink_to(outside)
    volume = local("data", folder)
    volume[0]["metadata"]["annotations"] = {"pv.beta.kubernetes.io/gid": "77"}
    context = {"runAsUser": 5, "runAsGroup": 6, "fsGroup": 2000, "supplementalGroups": [9]}
    script = "id -G; touch /data/new; cd /data; stat -c %a:%g . sub sub/file new"
    output = machine.up(pod(script, mounts=["data"], securityContext=context), volume).split()
    assert sorted(map(int, output[:4])) == [6, 9, 77, 2000]
    assert output[4:] == ["2775:2000", "2775:2000", "660:2000", "644:2000"]
    assert (outside.stat().st_gid, outside.stat().st_mode & 0o777) == (0, 0o600)


def test_fs_group_does_not_walk_a_volume_again(machine):
    """kubernetes/kubernetes#69699"""
    folder = machine.mount("test", "-t", "tmpfs")
    for number in range(100_000):
        os.mknod(folder / str(number))
    volume = local("data", folder)
    workload = pod("true", mounts=["data"], securityContext={"fsGroup": 2000})
    machine.up(workload, volume)
    assert (folder / "99999").stat().st_gid == 2000

    summary = machine.folder / "calls"
    command = [BERTHD, "up", machine.write(workload, volume), "--state-dir", machine.state]
    machine.finish(machine.start("strace", "-fc", "--detach-on=execve", "-o", summary, *command))
    assert int(summary.read_text().splitlines()[-1].split()[3]) < 5000

    os.chown(folder / "5", 0, 1)
    workload["spec"]["securityContext"]["fsGroupChangePolicy"] = "Always"
    machine.up(workload, volume)
    assert (folder / "5").stat().st_gid == 2000


def test_pods_share_one_mount_unless_the_claim_is_for_one_pod(machine):
    writer = pod("echo shared > /data/f; sleep 1000", "writer", mounts=["data"])
    reader = pod("until [ -s /data/f ]; do sleep 0.05; done; cat /data/f", "reader", mounts=["data"])
    process = machine.hold(writer, reader, claim("data"))
    assert len(machine.agents_loops()) == 1
    machine.stop(process)
    both = [pod("sleep 1000", name, mounts=["data"]) for name in "ab"]
    assert "ReadWriteOncePod" in machine.refused(both, claim("data", accessModes=["ReadWriteOncePod"]))


def test_a_host_path_can_back_a_persistent_volume(machine):
    path = machine.folder / "made"
    volume = bound("data", {"hostPath": {"path": str(path), "type": "DirectoryOrCreate"}})
    machine.up(pod("touch /data/f", mounts=["data"]), volume)
    assert (path / "f").exists()


def test_a_volume_is_deleted_only_by_command_and_not_while_in_use(machine):
    state = ["--state-dir", machine.state]
    process = machine.hold(pod("echo ready; sleep 1000", mounts=["data"]), claim("data"))
    assert "default_data" in machine.berth("volume", "list", *state).output
    assert "is held by" in machine.berth("volume", "delete", "default_data", *state, status=1).errors
    machine.stop(process)
    assert (machine.state / "volumes/default_data.img").exists()
    machine.berth("volume", "delete", "default_data", *state)
    assert not list(machine.state.glob("volumes/*"))
