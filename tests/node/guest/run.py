"""Runs tests in a QEMU guest, which has what a build machine may lack: SCSI, device mapper and cgroup version 2.

    python tests/node/guest/run.py [--kvm] [PYTEST ARGUMENTS]

The guest boots Debian's kernel. Its root is this machine's, read-only, overlaid with the unpacked packages below, so
no service is installed here. It has no network card: the iSCSI target is on its own loopback.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[2]
BUILD = Path(os.environ.get("BERTH_BUILD_DIR", PROJECT / "build"))
RIG = BUILD / "guest"
PACKAGES = ["tgt", "open-iscsi", "multipath-tools", "udev", "kmod", "dmsetup", "iproute2"]
MODULES = [
    "virtio_pci",
    "9pnet_virtio",
    "9p",
    "overlay",
    "loop",
    "crc32c_generic",
    "ext4",
    "xfs",
    "sd_mod",
    "iscsi_tcp",
    "dm_multipath",
    "dm_service_time",
    "dm_round_robin",
    "scsi_dh_alua",
]
USUAL_TESTS = ["tests/node/guest", "tests/node/test_allocation.py", "-k", "iscsi or qos or memory_limit or exclusive"]
TIME_LIMIT = 1800


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def unpack_packages(root):
    archives = RIG / "archives"
    (archives / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", "Debug::NoLocking=1", "-o", "APT::Sandbox::User=root"]
    run(
        *apt,
        "install",
        "-y",
        "--download-only",
        "--no-install-recommends",
        f"-oDir::Cache::archives={archives}",
        *PACKAGES,
    )
    kernel = next(
        word for word in run("apt-cache", "depends", "linux-image-amd64").split()[1:] if "linux-image" in word
    )
    run(*apt, "download", kernel, "busybox-static", "kmod", cwd=archives)
    for package in archives.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
    shutil.rmtree(archives)
    # In the overlay these would hide this machine's links into /usr.
    (root / "usr").mkdir(exist_ok=True)
    for name in ["bin", "sbin", "lib"]:
        run("cp", "-al", "--remove-destination", root / name, root / "usr")
        shutil.rmtree(root / name)


def make_initrd(root):
    (version,) = (folder.name for folder in (root / "usr/lib/modules").iterdir())
    kmod = {"executable": root / "usr/bin/kmod"}
    run("depmod", "-b", root / "usr", version, **kmod)
    plan = run("modprobe", "-d", root / "usr", "-S", version, "--show-depends", "-a", *MODULES, **kmod)
    modules = dict.fromkeys(line.split()[1] for line in plan.splitlines() if line.startswith("insmod"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(root / "usr/bin/busybox", folder)
        shutil.copy(HERE / "initrd.sh", folder / "init")
        for number, module in enumerate(modules):
            shutil.copy(module, folder / f"{number:03}.ko")
        names = "\n".join(path.name for path in folder.iterdir())
        run("cpio", "--quiet", "-o", "-H", "newc", "-O", RIG / "initrd.new", input=names, cwd=folder)
    (RIG / "initrd.new").rename(RIG / "initrd")


def prepare():
    sources = [HERE / "initrd.sh", Path(__file__)]
    if (RIG / "initrd").exists() and all((RIG / "initrd").stat().st_mtime > file.stat().st_mtime for file in sources):
        return
    shutil.rmtree(RIG, ignore_errors=True)
    unpack_packages(RIG / "root")
    make_initrd(RIG / "root")


def boot(exchange, uses_kvm):
    processor = ["-accel", "kvm", "-cpu", "host"] if uses_kvm else ["-accel", "tcg,thread=multi", "-cpu", "Westmere"]
    shares = {"host": ("/", "on"), "packages": (RIG / "root", "on"), "exchange": (exchange, "off")}
    command = ["qemu-system-x86_64", *processor, "-m", "2048", "-smp", "2", "-nodefaults", "-display", "none"]
    command += ["-no-reboot", "-nic", "none", "-serial", "stdio", "-initrd", RIG / "initrd"]
    command += ["-kernel", next(RIG.glob("root/boot/vmlinuz-*"))]
    command += ["-append", "console=ttyS0 loglevel=2 no_timer_check tsc=reliable panic=-1 mitigations=off edd=off"]
    for tag, (path, read_only) in shares.items():
        options = f"mount_tag={tag},security_model=none,multidevs=remap,readonly={read_only}"
        command += ["-virtfs", f"local,path={str(path).replace(',', ',,')},{options}"]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=TIME_LIMIT)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kvm", action="store_true", help="quicker, but it hangs on some nested virtual machines")
    options, arguments = parser.parse_known_args()
    if not any(argument.startswith("tests/") for argument in arguments):
        arguments += USUAL_TESTS
    prepare()
    with tempfile.TemporaryDirectory() as name:
        exchange = Path(name)
        shutil.copy(HERE / "init.sh", exchange)
        pytest = [
            "env",
            f"BERTH_BUILD_DIR={BUILD}",
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "no:cacheprovider",
            *arguments,
        ]
        (exchange / "job.sh").write_text(f"cd {shlex.quote(str(PROJECT))} && {shlex.join(pytest)}\n")
        boot(exchange, options.kvm)
        status = exchange / "status"
        sys.exit(int(status.read_text()) if status.exists() else "The guest ended before its tests did.")


if __name__ == "__main__":
    main()
