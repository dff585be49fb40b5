"""The machine as a test sees it: agents that it starts, and devices and mounts that it makes and removes."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

BUILD = Path(os.environ.get("BERTH_BUILD_DIR", Path(__file__).parents[2] / "build"))
BERTH = BUILD / "bin/berth"
BERTHD = BUILD / "bin/berthd"
PATIENCE = int(os.environ.get("BERTH_TEST_PATIENCE", "240"))


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def wait_for(condition, longest_pause=0.2):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
        pause = min(1.5 * pause, longest_pause)
    return value


def checksum(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def flatten(documents):
    return [item for entry in documents for item in (entry if isinstance(entry, list) else [entry])]


def mounts_below(folder):
    points = [line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    return [point for point in points if point.startswith(f"{folder}/")]


def loop_backings():
    backings = {}
    for file in Path("/sys/block").glob("loop*/loop/backing_file"):
        with contextlib.suppress(OSError):
            backings[f"/dev/{file.parts[3]}"] = file.read_text().strip()
    return backings


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.manifests = folder / "manifests"
        self.manifests.mkdir()
        self.cgroup = f"berth-test-{os.getpid()}"
        self.environment = os.environ | {"BERTH_NODE_CONFIG": str(folder / "node.yaml")}
        self.configure()
        self.cleanup = contextlib.ExitStack()
        self.own_devices = set()
        self._processes = []
        self._states = {self.state}

    def configure(self, **settings):
        settings = {"cgroupRoot": self.cgroup, "cdiFolders": [str(self.folder / "cdi")]} | settings
        (self.folder / "node.yaml").write_text(json.dumps(settings))

    def write(self, *documents, path=None):
        path = path or self.folder / f"manifest-{time.monotonic_ns()}.yaml"
        draft = self.folder / "draft"
        draft.write_text("\n---\n".join(json.dumps(document, indent=1) for document in flatten(documents)))
        return draft.rename(path)

    def start(self, *command, environment=None, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        process = subprocess.Popen(
            list(map(str, command)), text=True, env=self.environment | (environment or {}), **streams
        )
        self._processes.append(process)
        return process

    def finish(self, process, status=0):
        process.output, process.errors = process.communicate(timeout=PATIENCE)
        assert status is None or process.returncode == status, f"{process.output}{process.errors}"
        return process

    def berth(self, *arguments, status=0):
        return self.finish(self.start(BERTH, *arguments), status)

    def start_up(self, *documents, state=None, options=(), **others):
        state = state or self.state
        self._states.add(state)
        return self.start(BERTH, "up", self.write(*documents), "--state-dir", state, *options, **others)

    def up(self, *documents, **options):
        return self.finish(self.start_up(*documents, **options)).output

    def refused(self, *documents, **options):
        """Returns the message."""
        errors = self.finish(self.start_up(*documents, **options), status=1).errors
        assert "advice: " in errors
        return errors

    def hold(self, *documents, **options):
        """Starts a pod, and returns once it has printed a line."""
        process = self.start_up(*documents, **options)
        process.first_line = process.stdout.readline()
        assert process.first_line, process.stderr.read()
        return process

    def stop(self, process, status=None):
        process.send_signal(signal.SIGTERM)
        return self.finish(process, status)

    def daemon(self, *options, **others):
        log = self.folder / "daemon.log"
        starts = log.read_text().count('"started"') if log.exists() else 0
        with log.open("a") as stream:
            command = [BERTHD, "--manifests", self.manifests, "--state-dir", self.state, *options]
            process = self.start(*command, stderr=stream, **others)
        wait_for(lambda: log.read_text().count('"started"') > starts or process.poll() is not None)
        return process

    def apply(self, name, *documents):
        return self.write(*documents, path=self.manifests / f"{name}.yaml")

    def status(self):
        return json.loads(self.berth("status", "--json", "--state-dir", self.state).output)

    def find(self, kind, name):
        return next((item for item in self.status()[kind] if item["name"] == name), {})

    def log_of(self, pod):
        log = self.state / f"results/daemon/default_{pod}/main.log"
        return log.read_text() if log.exists() else ""

    def image(self, mebibytes=16, filesystem=None, files=None, folder=None):
        image = (folder or self.folder) / f"disk-{time.monotonic_ns()}.img"
        with image.open("wb") as file:
            file.truncate(mebibytes << 20)
        contents = self.folder / f"{image.stem}-contents"
        contents.mkdir()
        for name, data in (files or {}).items():
            (contents / name).write_bytes(data)
        if filesystem:
            run(f"mkfs.{filesystem}", "-q", *(["-d", contents] if files else []), image)
        return image

    def attach(self, image, *options):
        device = run("losetup", "--find", "--show", *options, image).strip()
        self.own_devices.add(device)
        self.cleanup.callback(self.detach, device)
        return device

    def detach(self, device):
        if device in self.own_devices:
            self.own_devices.remove(device)
            run("losetup", "--detach", device)

    def disk(self, *arguments, **options):
        return self.attach(self.image(*arguments, **options))

    def mount(self, source, *options):
        target = self.folder / f"mount-{time.monotonic_ns()}"
        target.mkdir()
        run("mount", *options, source, target)
        self.cleanup.callback(run, "umount", "--lazy", target)
        return target

    def agents_loops(self):
        """Those that an agent has put on a file or a device of this test."""
        ours = {device: backing for device, backing in loop_backings().items() if device not in self.own_devices}
        return [
            device for device, backing in ours.items() if backing in self.own_devices or str(self.folder) in backing
        ]

    def leftovers(self):
        found = self.agents_loops()
        found += [*Path("/sys/fs/cgroup").glob(self.cgroup), *Path("/sys/fs/cgroup").glob(f"*/{self.cgroup}")]
        found += Path("/run/berth").glob("*/claims/*")
        for state in self._states:
            found += [*mounts_below(state), *state.glob("agents/*")]
        return found

    def release(self):
        for process in self._processes:
            process.kill()
            process.wait()
        for state in self._states:
            if any(state.glob("agents/*")):
                print(self.berth("down", "--state-dir", state, status=None).errors)

    def close(self):
        with self.cleanup:
            self.release()
            for process in self._processes:
                for stream in filter(None, [process.stdout, process.stderr]):
                    stream.close()
            leftovers = self.leftovers()
            for device in self.agents_loops():
                run("losetup", "--detach", device)
            assert not leftovers, leftovers
