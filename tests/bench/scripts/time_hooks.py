"""On a unit, in a hook context: run update-status in each charm directory by turns.

Arguments: ROUNDS DIRECTORY... Prints, for each directory, the medians of milliseconds and MiB.
"""

import json
import os
import statistics
import sys
import time


def update_status(directory):
    os.chdir(directory)
    environment = os.environ | {
        "CHARM_DIR": directory,
        "JUJU_CHARM_DIR": directory,
        "JUJU_DISPATCH_PATH": "hooks/update-status",
        "JUJU_HOOK_NAME": "update-status",
    }
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn("./dispatch", ["./dispatch"], environment), 0)
    took = time.perf_counter() - began
    if status:
        sys.exit(f"update-status failed in {directory}")
    return took * 1000, usage.ru_maxrss / 1024


rounds, *directories = sys.argv[1:]
directories = [os.path.abspath(directory) for directory in directories]
for directory in directories:
    update_status(directory)  # leaves its .pyc files and its state database
samples = {directory: [] for directory in directories}
for _ in range(int(rounds)):
    for directory in directories:
        samples[directory].append(update_status(directory))
columns = [zip(*rows, strict=True) for rows in samples.values()]
print(json.dumps([list(map(statistics.median, both)) for both in columns]))
