"""A cgroup for each host, which its systemd takes for the root."""

import contextlib
import os
import time
from pathlib import Path


def places(name):
    """Where a model's cgroups go: below our own, in each hierarchy that systemd uses."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    top = "/sys/fs/cgroup"
    if os.path.exists(f"{top}/cgroup.controllers"):
        return [f"{top}{own['']}/{name}"]
    mounts = {"name=systemd": f"{top}/systemd", "": f"{top}/unified"}
    return [f"{path}{own[key]}/{name}" for key, path in mounts.items() if os.path.isdir(path)]


def remove(paths):
    """Remove cgroups whose processes have been killed, which takes them a moment."""
    for _ in range(250):
        for path in paths:
            for directory, _, _ in os.walk(path, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(directory)
        if not any(map(os.path.exists, paths)):
            return
        time.sleep(0.02)
