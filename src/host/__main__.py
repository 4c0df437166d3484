"""The tasks that systemd runs between hooks, most as `designate-bind@TASK.service`."""

import sys
import time

from host import addresses, background, copying, keeper, lookout, system
from host.system import HostError, run

_ANNOUNCE_SECONDS, _ANNOUNCE_INTERVAL = 300, 0.12
_AWAIT_SECONDS = 120


def watch() -> None:
    """Wake the charm if the host has changed since the last hook, or a claim is pending."""
    if not lookout.pass_is_due():
        return
    command = "JUJU_DISPATCH_PATH=hooks/update-status ./dispatch"
    try:
        run("juju-exec", "-u", background.unit_name(), command, timeout=900)
    except HostError:
        lookout.forget()  # Juju does not retry this, so the next look must
        raise


def announce() -> None:
    """Both units answer ARP in a handover, so keep pulling clients over to this one."""
    deadline = time.monotonic() + _ANNOUNCE_SECONDS
    while time.monotonic() < deadline:
        claims = system.load(background.Task, background.ANNOUNCING).claims
        if not claims:
            return
        addresses.announce(claims)
        time.sleep(_ANNOUNCE_INTERVAL)


def await_() -> None:
    """A departing unit lets go within moments: do not leave its address dark for 15 s."""
    deadline = time.monotonic() + _AWAIT_SECONDS
    claims = system.load(background.Task, background.AWAITED).claims
    while claims and time.monotonic() < deadline:
        if len(addresses.rivals(claims)) < len(claims):
            background.wake_soon()
            return


def follow() -> None:
    """Pacemaker tells nobody what it does, and each of our steps waits for one of its own."""
    deadline = time.monotonic() + _AWAIT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(1.5)
        if lookout.cluster_has_changed():
            background.wake_soon()


def copy() -> None:
    copying.carry_out()
    background.wake_soon()


if __name__ == "__main__":
    tasks = {task.__name__.rstrip("_"): task for task in (watch, announce, await_, follow, copy)}
    tasks |= {"boot": keeper.check_after_boot, "keep": keeper.keep}
    try:
        tasks[sys.argv[1]]()
    except HostError as error:
        sys.exit(str(error))
