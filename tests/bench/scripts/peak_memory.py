"""On a host: until stdin closes, follow the peak RSS of the charm's processes and of named.

Prints JSON with the MiB of the largest process of each kind.
"""

import contextlib
import json
import re
import select
import sys
from pathlib import Path

KINDS = {
    "the synchroniser": "designate_bind.agent\0zones",
    "the watcher": "designate_bind.agent\0watch",
    "a hook": "src/charm.py\0",
    "named": "/usr/sbin/named\0",
}

peaks = {}
while not select.select([sys.stdin], [], [], 0.2)[0]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # the process has ended
            command = (process / "cmdline").read_text()
            for kind in (kind for kind, mark in KINDS.items() if mark in command):
                for kibibytes in re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text()):
                    peaks[kind] = max(peaks.get(kind, 0), int(kibibytes) / 1024)
print(json.dumps(peaks))
