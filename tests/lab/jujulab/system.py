"""Running the controller's own helpers."""

import subprocess

from .common import LabError


def run(*command, stdin=""):
    """Run a command that is over in moments; others belong in a thread."""
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, command))}: {done.stderr.strip()}")
    return done.stdout


def ip(*lines, namespace=None):
    run("ip", *(("-n", namespace) if namespace else ()), "-batch", "-", stdin="\n".join(lines))
