"""Follow named's log for what it cannot do with a zone. Nothing else tells the reason."""

import re
import subprocess
import threading
import time

_ABOUT_A_ZONE = re.compile(
    r"(?:zone |transfer of '|' in ')(\S+)/IN'?(?: from \S+| \(zone\))?: (.+)"
)
_FAULT = re.compile(r"fail|unexpected|too many|exceeded|< ours|bad |not loaded|expired", re.I)
_RECOVERY = ("transferred serial", "loaded serial")
# named logs the cause first, and then several consequences.
_SAME_ATTEMPT_SECONDS = 1
# --lines=0 would miss named's first lines. Without --merge, journalctl shows only this boot's,
# and a confined service in a container sees the boot ID of the container's host.
_FOLLOW = ("journalctl", "--follow", "--since=now", "--merge", "--unit=named", "--output=cat")


class Complaints:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[str, float]] = {}
        self._new: set[str] = set()

    def follow(self) -> None:
        while True:
            with subprocess.Popen(_FOLLOW, stdout=subprocess.PIPE, errors="replace") as journal:
                for line in journal.stdout or ():
                    self.read(line, time.monotonic())
            time.sleep(5)

    def read(self, line: str, now: float) -> None:
        if not (found := _ABOUT_A_ZONE.search(line)):
            return
        name, text = found.groups()
        with self._lock:
            if text.startswith(_RECOVERY):
                self._latest.pop(name, None)
            elif _FAULT.search(text) and "notify" not in text.lower():
                if now - self._latest.get(name, ("", 0))[1] > _SAME_ATTEMPT_SECONDS:
                    self._latest[name] = (
                        text.removeprefix("failed while receiving responses: "),
                        now,
                    )
                self._new.add(name)

    def take_new(self) -> set[str]:
        """Return the zones that named has complained of since the last call."""
        with self._lock:
            new, self._new = self._new, set()
        return new

    def reasons(self) -> dict[str, str]:
        with self._lock:
            return {name: text for name, (text, _) in self._latest.items()}
