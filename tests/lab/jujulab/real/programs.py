"""Juju's programs and MongoDB, which the person who runs the lab provides."""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

from .. import images
from ..common import CACHE, PATH, LabError

RELEASES = "https://github.com/juju/juju/releases"
AGENTS = "the agents' archive at https://streams.canonical.com/juju/tools/agent/"
SOURCES = {"juju": RELEASES, "jujud": AGENTS, "jujuc": AGENTS}


def find(directory):
    """Return where the programs are, for a model's settings. Name each that is missing."""
    directory, mongod = Path(directory).resolve(), shutil.which("mongod")
    missing = [
        f"{name} is not in {directory} (LAB_JUJU): take it from {source}"
        for name, source in SOURCES.items()
        if not os.access(directory / name, os.X_OK)
    ]
    if not mongod:
        missing.append("mongod is not on PATH: install MongoDB 5.0, such as conda-forge's mongodb")
    if not shutil.which("ssh", path=PATH):
        missing.append("ssh is not installed: apt-get install openssh-client")
    if missing:
        raise LabError("\n".join(missing))
    return {
        "client": str(directory / "juju"),
        "mongodb": str(Path(mongod).resolve().parents[1]),
        "stream": str(_stream([directory / "jujud", directory / "jujuc"])),
    }


def _stream(agents):
    """Return a directory that offers these agents to `juju bootstrap --metadata-source`."""
    stamps = [(str(path), path.stat().st_mtime_ns) for path in agents]
    target = Path(CACHE, "agents", hashlib.sha256(repr(stamps).encode()).hexdigest()[:12])
    return images.build_once(target, lambda directory: _build_stream(agents, directory / "tools"))


def _build_stream(agents, tools):
    (tools / "streams/v1").mkdir(parents=True)
    archive = tools / "agents.tgz"
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as tar:
        for path in agents:
            tar.add(path, path.name)
    version, _, architecture = images.run(agents[0], "version").strip().rsplit("-", 2)
    product, content = f"com.ubuntu.juju:ubuntu:{architecture}", "com.ubuntu.juju:released:agents"
    item = {
        "release": "ubuntu",
        "version": version,
        "arch": architecture,
        "path": archive.name,
        "ftype": "tar.gz",
        "size": archive.stat().st_size,
        "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
    }
    listing = {"format": "products:1.0", "datatype": "content-download"}
    products = {product: {"versions": {"0": {"items": {"agents": item}}}}}
    entry = {**listing, "path": "streams/v1/agents.json", "products": [product]}
    for name, data in {
        "agents.json": {**listing, "content_id": content, "products": products},
        "index2.json": {"format": "index:1.0", "index": {content: entry}},
    }.items():
        (tools / "streams/v1" / name).write_text(json.dumps(data))
