"""Run the task that the first argument names. systemd starts each task."""

import logging
import sys

from designate_bind.agent import announcer
from designate_bind.agent import keeper
from designate_bind.monitoring import metrics
from designate_bind.modes.keepalived import guard
from designate_bind.agent import watcher
from designate_bind.zones import zone_copy
from designate_bind.system.commands import HostError

_TASKS = {
    # These have units of their own, and never end.
    "watcher": watcher.run_forever,
    "keeper": keeper.run_forever,
    "metrics": metrics.run_forever,
    "vrrp-guard": guard.run_forever,
    # These run as designate-bind@TASK.service.
    "announce": announcer.run,
    "boot": keeper.check_after_boot,
    "check": watcher.check_once,
    "copy": zone_copy.carry_out,
    # A copy that the previous release started asks for this name when it ends.
    "watch": watcher.check_once,
}

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        _TASKS[sys.argv[1]]()
    except HostError as error:
        sys.exit(str(error))
