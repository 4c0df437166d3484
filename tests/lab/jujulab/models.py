"""Adding and destroying models.

A model is a chain of three processes. The *keeper* holds the model's lock and tidies up.
Its child is the *init* of new PID, mount and network namespaces, whose child is the
*controller*. When any of them dies, the kernel ends every host, mount and link of the model.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

from . import cgroups, images
from .common import CACHE, HOSTS, LAB, MODELS, PATH, REAL_JUJU, LabError
from .front import ask, current_model, model_directory
from .syntax import boolean, pairs, parse, seconds

CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET = 0x20000, 0x20000000, 0x40000000
PR_SET_PDEATHSIG = 1
NAME = r"[a-z0-9][a-z0-9-]{0,63}"
MODEL_CONFIG = {
    "automatically-retry-hooks": boolean,
    "update-status-hook-interval": seconds,
    "default-base": str,
    "logging-config": str,
    **{f"{who}{what}-proxy": str for who in ("", "juju-") for what in ("http", "https", "no")},
}


def _registry():
    """Held while model directories come and go, so that none is seen half made."""
    return images.locked("/run/lock/jujulab-models")


def _tidy(directory):
    with contextlib.suppress(FileNotFoundError):
        cgroups.remove(json.loads((directory / "settings").read_text())["cgroups"])
    shutil.rmtree(directory, ignore_errors=True)


def _clean():
    """Tidy up after every model whose keeper has died, and so has let go of its lock."""
    for directory in Path(MODELS).glob("*"):
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            lock = os.open(directory, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _tidy(directory)
            finally:
                os.close(lock)


def prepare_real_juju(base):
    """Check the programs in LAB_JUJU and build the controller's root. Return the programs."""
    from .real import model, programs

    if HOSTS == "vm":
        raise LabError("a real Juju runs on containers only: unset LAB_HOSTS or LAB_JUJU")
    found = programs.find(REAL_JUJU)
    model.layer(base).build()
    return found


def add(words):
    options = parse(words, "no-switch config*", 1, 1)
    name = options.args[0]
    if not re.fullmatch(NAME, name):
        raise LabError(f'"{name}" is not a valid name: use lower-case letters, digits and hyphens')
    if HOSTS not in ("container", "vm"):
        raise LabError(f'LAB_HOSTS must be container or vm, not "{HOSTS}"')
    config = {"default-base": os.environ.get("LAB_BASE") or "debian@12"}
    given = pairs(options.config)
    for key, value in given.items():
        if key not in MODEL_CONFIG:
            raise LabError(f'the lab has no model setting "{key}"')
        config[key] = MODEL_CONFIG[key](value)
    images.require(config["default-base"])
    identity = str(uuid.uuid4())
    places = cgroups.places(f"jujulab-{name}-{identity[-6:]}")
    settings = {"name": name, "uuid": identity, "config": config, "cgroups": places}
    settings |= {"given": given, "juju": REAL_JUJU and prepare_real_juju(config["default-base"])}
    directory = Path(model_directory(name))
    with _registry():
        _clean()
        if directory.exists():
            raise LabError(f'model "{name}" already exists')
        directory.mkdir(mode=0o700, parents=True)
        lock = os.open(directory, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
    (directory / "settings").write_text(json.dumps({**settings, "hosts": HOSTS}))
    if REAL_JUJU:
        (directory / "real").touch()
    start = "import sys; sys.path.insert(0, sys.argv[1]); import jujulab.models as m; m.keep()"
    with socket.socket(socket.AF_UNIX) as listener, open(directory / "log", "w+") as log:
        listener.bind(str(directory / "socket"))
        listener.listen(128)
        subprocess.Popen(
            ["/usr/bin/python3", "-I", "-c", start, LAB, directory, str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env={"PATH": PATH, "LANG": "C.UTF-8", "LAB_CACHE": CACHE},
            pass_fds=(lock, listener.fileno()),
            start_new_session=True,
            umask=0o022,
        )
        listener.close()
        try:
            ask(name, "lab", ["denials"])
        except LabError:
            log.seek(0)
            raise LabError(f"the model did not start:\n{log.read()}") from None
    print(f"Added '{name}' model on lab", file=sys.stderr)


def destroy(words, model):
    switches = "y|no-prompt destroy-storage release-storage force no-wait t|timeout="
    names = parse(words, switches, 0, 1).args
    directory = Path(model_directory(names[0] if names else model or current_model()))
    if directory.parent != Path(MODELS) or not (directory / "settings").exists():
        raise LabError(f'model "{directory.name}" not found')
    lock = os.open(directory, os.O_RDONLY)
    denials = None
    with contextlib.suppress(LabError):
        denials = ask(directory.name, "lab", ["denials"]).get("stdout")
        ask(directory.name, "lab", ["exit"])
    fcntl.flock(lock, fcntl.LOCK_EX)  # Ours once the keeper has tidied up.
    os.close(lock)
    with _registry():
        _clean()
    print("Model destroyed.", file=sys.stderr)
    if denials:
        raise LabError(f"AppArmor had denied something:\n{denials}")


def main(words, model):
    if words[0] == "add-model":
        add(words[1:])
    elif words[0] == "destroy-model":
        destroy(words[1:], model)
    else:
        parse(words[1:])
        with _registry():
            _clean()


def keep():
    directory, listener = Path(sys.argv[2]), int(sys.argv[3])
    libc = ctypes.CDLL(None, use_errno=True)

    def unshare(flags):
        if libc.unshare(flags):
            raise OSError(ctypes.get_errno(), "cannot make namespaces")

    unshare(CLONE_NEWPID)
    if init := os.fork():
        os.close(listener)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: os.kill(init, signal.SIGKILL))
        os.waitpid(init, 0)
        _tidy(directory)
        return
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    (directory / "pid").write_text(os.readlink("/proc/self"))  # As seen from outside.
    unshare(CLONE_NEWNS | CLONE_NEWNET)
    if child := os.fork():
        os.close(listener)
        while os.wait()[0] != child:
            pass
        return
    from . import controller

    controller.main(directory, socket.socket(fileno=listener))
