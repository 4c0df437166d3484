"""Run the program that the first argument names."""

import sys
from importlib import import_module

from designate_bind.system import daemon

# Each is imported only when it runs: the keeper starts at boot, and must be quick.
_PROGRAMS = {
    "watcher": ("agent.watcher", "run_forever"),
    "keeper": ("agent.keeper", "run_forever"),
    "metrics": ("monitoring.metrics", "run_forever"),
    "zones": ("zones.synchroniser", "run_forever"),
}

if __name__ == "__main__":
    module, function = _PROGRAMS[sys.argv[1]]
    daemon.main(getattr(import_module(f"designate_bind.{module}"), function))
