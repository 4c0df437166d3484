"""On a unit, in a hook context: run hooks by turns.

Arguments: ROUNDS DIRECTORY:HOOK... Prints, for each hook, the medians of milliseconds and MiB.
"""

import json
import os
import statistics
import sys
import time


def run(directory, hook):
    os.chdir(directory)
    environment = os.environ | {
        "CHARM_DIR": directory,
        "JUJU_CHARM_DIR": directory,
        "JUJU_DISPATCH_PATH": f"hooks/{hook}",
        "JUJU_HOOK_NAME": hook,
    }
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn("./dispatch", ["./dispatch"], environment), 0)
    took = time.perf_counter() - began
    if status:
        sys.exit(f"{hook} failed in {directory}")
    return took * 1000, usage.ru_maxrss / 1024


rounds, *words = sys.argv[1:]
hooks = [(os.path.abspath(word.split(":")[0]), word.split(":")[1]) for word in words]
for hook in hooks:
    run(*hook)  # leaves its .pyc files and its state database
samples = {hook: [] for hook in hooks}
for _ in range(int(rounds)):
    for hook in hooks:
        samples[hook].append(run(*hook))
columns = [zip(*rows, strict=True) for rows in samples.values()]
print(json.dumps([list(map(statistics.median, both)) for both in columns]))
