"""Times the node agent: from a manifest to a mapped block volume, many volumes at once, and its size when idle.

Run it as root. It works in a temporary folder, on loop devices that it makes.
"""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BERTHD = Path(__file__).parents[1] / "build/bin/berthd"

Document = dict[str, Any]


def document(kind: str, name: str, spec: Document) -> Document:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def manifest(paths: list[str], mode: str) -> str:
    names = [f"v{number}" for number in range(len(paths))]
    uses, key = ("volumeDevices", "devicePath") if mode == "Block" else ("volumeMounts", "mountPath")
    container = {"name": "main", "image": "host", "command": ["sleep", "1000"]}
    pod = {
        "terminationGracePeriodSeconds": 0,
        "containers": [container | {uses: [{"name": name, key: f"/dev/{name}"} for name in names]}],
        "volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names],
    }
    documents = [document("Pod", "bench", pod)]
    for name, path in zip(names, paths, strict=True):
        common = {"accessModes": ["ReadWriteOnce"], "volumeMode": mode}
        documents.append(document("PersistentVolume", name, common | {"local": {"path": path}}))
        documents.append(document("PersistentVolumeClaim", name, common | {"volumeName": name}))
    return "\n---\n".join(map(json.dumps, documents))


class Daemon:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "manifests").mkdir()
        command: list[str | Path] = [BERTHD, "--manifests", folder / "manifests", "--state-dir", folder / "state"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.wait_for(1, message="started")

    def wait_for(self, count: int, **fields: str) -> None:
        assert self.process.stderr
        while count:
            entry = json.loads(self.process.stderr.readline())
            assert entry["level"] == "info", entry
            count -= fields.items() <= entry.items()

    def cycle(self, paths: list[str], mode: str) -> tuple[float, float]:
        """Milliseconds until every volume is in the pod's folder, and until every one is released again."""
        draft = self.folder / "draft"
        draft.write_text(manifest(paths, mode))
        start = time.perf_counter()
        file = draft.rename(self.folder / "manifests/pod.yaml")
        self.wait_for(len(paths), kind="mount", state="mounted")
        set_up = time.perf_counter() - start
        self.wait_for(1, kind="pod", state="ready")
        start = time.perf_counter()
        file.unlink()
        self.wait_for(len(paths), kind="volume", state="not mounted")
        released = time.perf_counter() - start
        time.sleep(0.1)
        return 1000 * set_up, 1000 * released

    def read(self, field: str) -> int:
        return int(re.findall(rf"^{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text(), re.M)[0])


@contextmanager
def loop_device(image: Path) -> Iterator[str]:
    device = subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()
    try:
        yield device
    finally:
        subprocess.check_call(["losetup", "--detach", device])


def measure(daemon: Daemon, images: list[Path]) -> None:
    with loop_device(images[0]) as device:
        times = [daemon.cycle([device], "Block")[0] for _ in range(11)]
    print(f"manifest to mapped block volume: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")
    paths = list(map(str, images))
    daemon.cycle(paths, "Block")  # The kernel makes its loop devices once.
    for mode in ["Block", "Filesystem"]:
        for count in [25, 250]:
            set_up, released = (total / count for total in daemon.cycle(paths[:count], mode))
            print(f"{count} volumes, {mode}: each {set_up:.1f} ms to set up and {released:.1f} ms to release")
    time.sleep(1.5)
    wakes = daemon.read("voluntary_ctxt_switches")
    time.sleep(3)
    print(f"idle: {daemon.read('voluntary_ctxt_switches') - wakes} wakes in 3 s, {daemon.read('VmRSS') / 1024:.1f} MiB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        images = [Path(name) / f"{number}.img" for number in range(250)]
        subprocess.run(["mkfs.ext4", "-q", images[0], "2M"], check=True, capture_output=True)
        for image in images[1:]:
            image.write_bytes(images[0].read_bytes())
        os.sync()
        daemon = Daemon(Path(name))
        try:
            measure(daemon, images)
        finally:
            daemon.process.terminate()
            daemon.process.communicate()


if __name__ == "__main__":
    main()
