"""On a paused unit: print `ready`, then the seconds from named's start until the unit is level.

named has started when it tells systemd that it has loaded its zones.
"""

import contextlib
import subprocess
import time
from pathlib import Path


def is_level():
    with contextlib.suppress(FileNotFoundError):
        level = Path("/run/designate-bind/zones-level").read_text()
        return level == Path("/run/named/named.pid").read_text()


print("ready")
deadline = time.monotonic() + 300
while not is_level() and time.monotonic() < deadline:
    time.sleep(0.01)
now = time.time()
started = ["journalctl", "-u", "named", "-o", "short-unix", "--grep", "^Started", "-n", "1"]
then = float(subprocess.check_output(started).split()[0])
print(now - then)
