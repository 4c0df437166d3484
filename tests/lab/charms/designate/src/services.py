"""Designate's processes."""

import shutil
import socket
import subprocess
import time
import urllib.request

UNITS = [f"designate-{name}" for name in ("central", "api", "mdns", "worker", "producer")]
START_SECONDS = 180


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def start():
    shutil.copyfile("designate.conf", "/etc/designate/designate.conf")
    run("systemctl", "enable", "--quiet", "--now", *(f"{name}.service" for name in UNITS))
    wait()


def stop():
    run("systemctl", "disable", "--quiet", "--now", *(f"{name}.service" for name in UNITS))


def restart_worker():
    """The worker reads the pool once. Work sent meanwhile waits for it in RabbitMQ."""
    run("systemctl", "restart", "designate-worker")


def _worker_has_started():
    """Until it has once, it has no queue, and RabbitMQ drops what is sent to it."""
    return "Started worker" in run("journalctl", "-b", "-o", "cat", "-u", "designate-worker")


def _answers():
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        socket.create_connection(("127.0.0.1", 5354), timeout=2).close()
        socket.create_connection(("127.0.0.1", 9001), timeout=2).close()
        direct.open("http://127.0.0.1:9001/v2/zones?limit=1", timeout=3).close()
    except OSError:
        return False
    return _worker_has_started()


def wait():
    deadline = time.monotonic() + START_SECONDS
    while not _answers():
        if time.monotonic() > deadline:
            raise TimeoutError("Designate does not answer: see the host's journal")
        time.sleep(0.5)
