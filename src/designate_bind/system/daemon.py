"""Run a program under systemd."""

import logging
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from designate_bind.system.commands import HostError

_SECONDS_BEFORE_EXIT, _SECONDS_BETWEEN_SIGNS = 15, 10
_promises: dict[threading.Thread, float] = {}


def main(program: Callable[[], None]) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        in_background(lambda: _reassure_systemd(address))
    try:
        program()
    except HostError as error:
        sys.exit(str(error))


def promise(seconds: float) -> None:
    """Say that this thread will be back within this time. If it is not, systemd restarts us."""
    _promises[threading.current_thread()] = time.monotonic() + seconds


def is_keeping_promises(now: float) -> bool:
    return all(now < end for thread, end in _promises.copy().items() if thread.is_alive())


def _reassure_systemd(address: str) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        while True:
            if is_keeping_promises(time.monotonic()):
                with suppress(OSError):  # systemd is being upgraded
                    systemd.sendto(b"WATCHDOG=1", address.replace("@", "\0", 1))
            time.sleep(_SECONDS_BETWEEN_SIGNS)


def in_background(task: Callable[[], None]) -> None:
    """Run a task in a thread. If it crashes, end the process, so that systemd starts it again."""

    def run() -> None:
        try:
            task()
        except Exception:
            traceback.print_exc()
            time.sleep(_SECONDS_BEFORE_EXIT)  # the other threads still get their turn
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()
