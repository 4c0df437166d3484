"""Runs on a lab host: kill the charm once the host has started argv[1] more processes.

Counting processes finds the same moment of a hook on a slow machine as on a quick one.
It gives up when its stdin closes.
"""

import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path


def last_pid():
    return int(Path("/proc/sys/kernel/ns_last_pid").read_text())


def charm_pid():
    """The oldest match, since a child looks like its parent until it has started its command."""
    for pid in sorted(int(entry) for entry in os.listdir("/proc") if entry.isdigit()):
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"/src/charm.py\0"):
                return pid
    return None


if __name__ == "__main__":
    moment = last_pid() + int(sys.argv[1])
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        if last_pid() >= moment and (pid := charm_pid()):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                print("killed")
                break
