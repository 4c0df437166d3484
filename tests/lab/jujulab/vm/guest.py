"""Runs inside a full machine: does the controller's commands, and passes the hook tools' on."""

import contextlib
import os
import socket
import subprocess
import threading

from line import Line

PORT, AGENT = "/dev/virtio-ports/jujulab", "/var/lib/juju/sockets/agent"


def run(command, stdin, umask):
    """Run a command. Return its exit code, stdout and stderr."""
    # Files, since a daemon that the command starts would hold a pipe open.
    with open(os.memfd_create("out"), "w+b") as out, open(os.memfd_create("err"), "w+b") as err:
        code = subprocess.run(
            command, input=stdin, stdout=out, stderr=err, umask=umask, start_new_session=True
        ).returncode
        out.seek(0)
        err.seek(0)
        output = [file.read().decode(errors="replace") for file in (out, err)]
    return (code if code >= 0 else 128 - code, *output)


def read(path):
    with open(path) as file:
        return file.read()


def pass_on(line, tool):
    with tool, contextlib.suppress(OSError):
        tool.sendall(line.call("tool", tool.makefile("rb").read()).result())


def main():
    port = os.open(PORT, os.O_RDWR)
    handlers = {"run": run, "read": read, "has": os.path.exists}
    line = Line(os.fdopen(port, "rb"), os.fdopen(os.dup(port), "wb"), handlers)
    threading.Thread(target=line.serve).start()
    os.makedirs(os.path.dirname(AGENT), exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(AGENT)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(AGENT)
        listener.listen()
        line.call("hello")
        while True:
            threading.Thread(target=pass_on, args=(line, listener.accept()[0])).start()


if __name__ == "__main__":
    main()
