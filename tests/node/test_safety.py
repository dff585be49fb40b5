"""Nothing is lost, and nothing has two owners. Numbers are those of reports against kubernetes/kubernetes."""

import fcntl
import os
import random
import shutil
import struct

import pytest

from documents import claim, local, pod
from machine import checksum, run, wait_for

WORKLOAD = pod("cat /data/f", mounts=["data"])
FILES = {"f": b"precious\n"}
FS_IOC_SHUTDOWN = 0x8004587D


def overwrite(image, offset, data):
    with image.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def zero_superblock(image):
    overwrite(image, 1024, bytes(1024))


def clear_root_inode(image):
    run("debugfs", "-w", "-R", "clri <2>", image)


def note_errors(image):
    run("debugfs", "-w", "-R", "clri f", image)
    run("debugfs", "-w", "-R", "ssv state 2", image)


def assert_refused_and_unchanged(machine, image, complaint, **options):
    before = checksum(image)
    message = machine.refused(WORKLOAD, local("data", machine.attach(image), **options))
    assert complaint in message
    assert "berth volume format" in message
    os.sync()
    assert checksum(image) == before


@pytest.mark.parametrize(
    ("damage", "complaint"), [(zero_superblock, "not blank"), (clear_root_inode, "damaged"), (note_errors, "damaged")]
)
def test_a_damaged_filesystem_is_left_as_it_was(machine, damage, complaint):
    """#140376"""
    image = machine.image(filesystem="ext4", files=FILES)
    damage(image)
    assert_refused_and_unchanged(machine, image, complaint)


def test_a_damaged_xfs_is_left_as_it_was(machine):
    image = machine.image(300, "xfs")
    run("xfs_db", "-x", "-c", "sb 0", "-c", "addr rootino", "-c", "write -d core.magic 0", image)
    assert_refused_and_unchanged(machine, image, "damaged")


@pytest.mark.parametrize("offset", [0, random.Random(1).randrange(16 << 20), (16 << 20) - 1])
def test_one_byte_keeps_a_device_from_being_formatted(machine, offset):
    image = machine.image()
    overwrite(image, offset, b"\1")
    assert_refused_and_unchanged(machine, image, f"byte {offset} is not zero")


def test_other_contents_are_named(machine):
    swap = machine.image()
    swap.chmod(0o600)
    run("mkswap", swap)
    assert_refused_and_unchanged(machine, swap, "holds swap")
    assert_refused_and_unchanged(machine, machine.image(filesystem="ext4"), "holds ext4", fs_type="xfs")
    partitioned = machine.image()
    overwrite(partitioned, 446, struct.pack("<4xB3xII48xH", 0x83, 2048, 4096, 0xAA55))
    assert_refused_and_unchanged(machine, partitioned, "partition table")


def test_an_unreadable_device_is_not_taken_for_blank(machine):
    """#142243. The device is a file on a filesystem that has been shut down, so every read fails."""
    carrier = machine.mount(machine.disk(64, "ext4"))
    device = machine.attach(machine.image(folder=carrier))
    descriptor = os.open(carrier, os.O_RDONLY)
    fcntl.ioctl(descriptor, FS_IOC_SHUTDOWN, struct.pack("I", 0))
    os.close(descriptor)
    run("blockdev", "--flushbufs", device)
    assert "unreadable" in machine.refused(WORKLOAD, local("data", device))
    assert not list(machine.state.glob("volumes/*")), "no format was begun"


def test_a_filesystem_that_was_never_unmounted_is_recovered(machine):
    image = machine.image(filesystem="ext4")
    mounted = machine.mount(machine.attach(image))
    with (mounted / "f").open("w") as file:
        file.write("journalled\n")
        file.flush()
        os.fsync(file.fileno())
    crashed = shutil.copy(image, machine.folder / "crashed.img")
    assert "needs_recovery" in run("dumpe2fs", "-h", crashed)
    assert machine.up(WORKLOAD, local("data", crashed)) == "journalled\n"


def test_a_record_of_a_format_is_not_trusted_over_the_device(machine):
    image = machine.image(filesystem="ext4", files=FILES)
    zero_superblock(image)
    (machine.state / "volumes").mkdir(0o700, parents=True)
    machine.image(filesystem="ext4").rename(machine.state / "volumes/data.format")
    assert_refused_and_unchanged(machine, image, "not blank")


def test_berths_own_volume_is_never_formatted_twice(machine):
    machine.up(pod("echo precious > /data/f", mounts=["data"]), claim("data"))
    image = machine.state / "volumes/default_data.img"
    zero_superblock(image)
    before = checksum(image)
    assert "not blank" in machine.refused(WORKLOAD, claim("data"))
    assert checksum(image) == before


def test_the_advised_command_formats(machine):
    image = machine.image(filesystem="ext4", files=FILES)
    zero_superblock(image)
    documents = [pod("ls /data", mounts=["data"]), local("data", machine.attach(image))]
    machine.berth("volume", "format", machine.write(*documents), "data", "--state-dir", machine.state)
    assert machine.up(*documents) == "lost+found\n"


@pytest.mark.parametrize("block", [False, True])
def test_a_device_that_the_host_has_mounted_is_refused(machine, block):
    device = machine.disk(filesystem="ext4")
    machine.mount(device)
    workload = pod("true", **{"devices" if block else "mounts": ["data"]})
    assert "is in use" in machine.refused(workload, local("data", device, block=block))


def test_an_image_that_the_host_has_mounted_is_refused(machine):
    image = machine.image(filesystem="ext4", files=FILES)
    machine.mount(machine.attach(image))
    assert "is in use" in machine.refused(WORKLOAD, local("data", image))


@pytest.mark.parametrize("kind", ["device", "raw", "image", "folder"])
def test_a_volume_has_one_owner_across_state_folders(machine, kind):
    path = {"image": machine.image, "folder": lambda: machine.mount("t", "-t", "tmpfs")}.get(kind, machine.disk)()
    uses = {"devices" if kind == "raw" else "mounts": ["data"]}
    alias = machine.folder / "alias"
    alias.symlink_to(path)
    rival = [pod("true", "rival", **uses), local("data", alias, block=kind == "raw")]
    other = machine.folder / "other"

    machine.apply("first", pod("echo ready; sleep 1000", **uses), local("data", path, block=kind == "raw"))
    daemon = machine.daemon()
    wait_for(lambda: machine.log_of("test"))
    assert "is held by volume data" in machine.refused(*rival, state=other)
    daemon.kill()
    daemon.wait()
    assert f"berth down --state-dir {machine.state}" in machine.refused(*rival, state=other), "its pod still runs"
    machine.berth("down", "--state-dir", machine.state)
    machine.up(*rival, state=other)


def test_a_disk_and_its_partition_are_one(machine):
    disk = machine.attach(machine.image(), "--partscan")
    run("addpart", disk, 1, 2048, 8192)
    machine.own_devices.add(f"{disk}p1")
    whole = [pod("echo ready; sleep 1000", "whole", devices=["a"]), local("a", disk, block=True)]
    part = [pod("echo ready; sleep 1000", "part", devices=["b"]), local("b", f"{disk}p1", block=True)]
    for first, second in [(whole, part), (part, whole)]:
        process = machine.hold(*first)
        assert "is held by" in machine.refused(*second)
        machine.stop(process)


def test_clean_up_never_deletes_through_a_mount(machine):
    """#72257. The bind mounts are of the same filesystem, so a device number does not give them away."""
    precious = machine.folder / "precious"
    precious.mkdir()
    (precious / "f").write_text("kept")
    script = f"mkdir -p /s/a/b; touch /s/file; ln -s {precious} /s/link; echo ready; sleep 1000"
    process = machine.hold(pod(script, mounts=["s"], volumes=[{"name": "s"}]))
    process.kill()
    process.stdout.read()
    (scratch,) = machine.state.glob("agents/*/pods/*/volumes/s")
    for _ in range(2):
        run("mount", "--bind", precious, scratch / "a/b")
    run("mount", "--bind", precious / "f", scratch / "file")
    with (scratch / "a/b/f").open():
        machine.berth("down", "--state-dir", machine.state)
    assert (precious / "f").read_text() == "kept"
    assert not machine.leftovers()


def test_releasing_a_folder_leaves_the_hosts_mounts_in_it(machine):
    folder = machine.mount("test", "-t", "tmpfs", "--make-shared")
    (folder / "inner").mkdir()
    process = machine.hold(pod("echo ready; sleep 1000", mounts=["data"]), local("data", folder))
    run("mount", "-t", "tmpfs", "inner", folder / "inner")
    (folder / "inner/f").write_text("kept")
    machine.stop(process)
    assert (folder / "inner/f").read_text() == "kept"


def test_state_of_another_format_is_refused(machine):
    machine.apply("a", pod("echo ready; sleep 1000"))
    daemon = machine.daemon("--leave-running")
    wait_for(lambda: machine.log_of("test"))
    machine.stop(daemon, status=0)
    record = next(machine.state.glob("agents/daemon/records/pod*"))
    text = record.read_text()
    record.write_text(text.replace('"format":1', '"format":2'))
    assert "has format 2" in machine.berth("down", "--state-dir", machine.state, status=1).errors
    record.write_text(text)


def test_a_state_folder_that_others_can_change_is_refused(machine):
    machine.state.mkdir()
    machine.state.chmod(0o777)
    assert "root alone" in machine.refused(pod("true"))
