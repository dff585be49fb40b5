"""Kubernetes documents for the tests. Each function takes further fields of the spec as keywords."""


def document(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def container(script, name="main", **fields):
    # Kubernetes reads $$ as one $.
    return {"name": name, "image": "host", "command": ["sh", "-ec", script.replace("$$", "$$$$")], **fields}


def pod(script, name="test", *, mounts=(), devices=(), main=None, **spec):
    """Each name in `mounts` is a claim that appears at /NAME, and each in `devices` one that is at /dev/NAME."""
    uses = {
        "volumeMounts": [{"name": claim, "mountPath": f"/{claim}"} for claim in mounts],
        "volumeDevices": [{"name": claim, "devicePath": f"/dev/{claim}"} for claim in devices],
    }
    defaults = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "containers": [container(script, **(uses | (main or {})))],
        "volumes": [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in [*mounts, *devices]],
    }
    return document("Pod", name, spec=defaults | spec)


def claim(name, size="16Mi", **spec):
    defaults = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return document("PersistentVolumeClaim", name, spec=defaults | spec)


def bound(name, source, *, mode="ReadWriteOnce", block=False, **spec):
    """A PersistentVolume and its claim, both called `name`."""
    common = {"accessModes": [mode], "volumeMode": "Block" if block else "Filesystem"}
    volume = document("PersistentVolume", name, spec={"capacity": {"storage": "1Gi"}} | common | source | spec)
    return [volume, claim(name, volumeName=name, **common)]


def local(name, path, fs_type=None, **options):
    return bound(name, {"local": {"path": str(path), "fsType": fs_type}}, **options)


def limits(**amounts):
    return {"resources": {"limits": amounts}}
