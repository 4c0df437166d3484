"""Layers: a root with more on it, for a charm whose workload is too slow to install in a test.

A charm asks for one with a directory `lab-layer`. Its `layer.yaml` names the `base` and the
`packages`; its `build` script runs in a copy of the root, and installs them from /srv/archive.
"""

import os
import shutil
from pathlib import Path

from . import images
from .common import LabError
from .formats import load

# With mounts, processes and a network of its own, nothing that the build starts is left behind
# or can be reached.
ISOLATED = ("unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child")
ENTER = """
ip link set lo up
hostname localhost
mount -t proc proc "$1/proc"
mount --bind -o ro "$2" "$1/mnt"
mount --bind "$3" "$1/srv/archive"
printf '#!/bin/sh\\nexit 101\\n' > "$1/usr/sbin/policy-rc.d"
chmod +x "$1/usr/sbin/policy-rc.d"
chroot "$1" env -i PATH="$PATH" HOME=/root LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
    PACKAGES="$4" sh -ec 'apt-get -q update; /mnt/build'
rm "$1/usr/sbin/policy-rc.d" "$1"/var/lib/apt/lists/_srv_*
"""


class Layer:
    def __init__(self, directory, base=None, below=None):
        """`base` is for a layer that names none. It goes on that root, or on the layer `below`."""
        self.directory = Path(directory)
        settings = load((self.directory / "layer.yaml").read_text())
        self.base, self.packages = settings.get("base", base), settings["packages"]
        images.require(self.base)
        self.below = below.path if below else images.root(self.base)
        # Plain data, to ask for a build with. A model has no way out to a mirror.
        self.recipe = (str(directory), base, below and below.recipe)
        files = [(file.name, file.read_bytes()) for file in sorted(self.directory.iterdir())]
        self.path = images.cached("layers", self.base, self.below.name, ENTER, files)

    def build(self):
        os.umask(0o022)
        images.build_once(self.path, self._build)

    def _build(self, target):
        with images.step(f"building a layer with {self.packages[0]} (a minute or two)"):
            images.run("cp", "-a", "--reflink=auto", f"{self.below}/.", target)
            debs = images.download(self.base, self.packages, target / "apt")
            (debs / "Packages").write_text(images.run("apt-ftparchive", "packages", ".", cwd=debs))
            images.run(
                *(*ISOLATED, "sh", "-ec", ENTER),
                *("-", target, self.directory, debs, " ".join(self.packages)),
            )
            shutil.rmtree(target / "apt")


def from_recipe(recipe):
    directory, base, below = recipe
    return Layer(directory, base, below and from_recipe(below))


def of(charm_directory):
    """The layer that a charm asks for, if any."""
    directory = Path(charm_directory, "lab-layer")
    return Layer(directory) if directory.is_dir() else None


def build(charm_directory):
    layer = of(charm_directory)
    if not layer:
        raise LabError(f"{charm_directory} has no lab-layer")
    layer.build()
