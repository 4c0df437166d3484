"""What every part of the lab shares. Imported by each command, so it stays light."""

import os

LAB = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
# One directory for each running model, whichever checkout started it.
MODELS = "/run/jujulab"
CACHE = os.path.abspath(
    os.environ.get("LAB_CACHE")
    or os.path.join(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "designate-bind"
    )
)
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
HOSTS = os.environ.get("LAB_HOSTS") or "container"
# The folder with a real Juju's programs, if new models are to run on that.
REAL_JUJU = os.environ.get("LAB_JUJU")
JUJU_VERSION = "3.6.9"


class LabError(Exception):
    """A failure that the user is told about in one message, with no traceback."""

    def __init__(self, message, code=1):
        super().__init__(message)
        self.code = code
