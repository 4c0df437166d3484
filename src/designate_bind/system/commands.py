"""Run commands. Every failure is a HostError that an operator can read."""

import logging
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class HostError(Exception):
    """A fault of the machine."""


class Errors:
    """Collects faults, which block the unit. A failed hook would hold up its peers."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def attempt(self, step: Callable[..., Result], *arguments: object) -> Result | None:
        """Return the step's result, or None if the step fails."""
        try:
            return step(*arguments)
        except HostError as error:
            logger.error("%s", error)
            self.messages.append(str(error))
        except Exception as error:
            logger.exception("A step has failed")
            self.messages.append(f"unexpected {error!r}, see debug-log")
        return None


def run(*command: str | Path, stdin: str = "", timeout: float = 90) -> str:
    try:
        result = subprocess.run(
            command, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except OSError as error:
        raise HostError(f"cannot run {command[0]}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise HostError(f"{command[0]} took more than {timeout:g} s") from error
    if result.returncode:
        lines = f"{result.stderr}\n{result.stdout}".strip().splitlines() or ["no message"]
        # netplan warns of other files' permissions before it names the fault.
        cause = next((line for line in lines if "error" in line.lower()), " ".join(lines[:3]))
        raise HostError(f"{command[0]} failed: {cause}")
    return result.stdout


def back_off(failures: int, first: int, longest: int) -> int:
    """Return the seconds to wait before another try: twice as many after each earlier failure."""
    return min(first << min(failures, 20), longest)


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    return True
