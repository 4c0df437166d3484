"""Run a program under systemd."""

import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable

from designate_bind.system.commands import HostError

_SECONDS_BEFORE_EXIT = 15


def main(program: Callable[[], None]) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        program()
    except HostError as error:
        sys.exit(str(error))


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
