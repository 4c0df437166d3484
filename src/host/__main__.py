"""The tasks that systemd runs between hooks, as `designate-bind@TASK.service`."""

import itertools
import sys
import time
from contextlib import suppress

from host import (
    addresses,
    background,
    copying,
    kernel,
    lookout,
    neighbours,
    networkd,
    pacemaker,
    system,
)
from host.addresses import Claim
from host.system import HostError, run

_ANNOUNCE_SECONDS, _ANNOUNCE_INTERVAL = 300, 0.12
_AWAIT_SECONDS, _GUARD_SECONDS = 120, 3600
_BOOT_SECONDS, _BOOT_PROBES = 120, 3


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


def boot() -> None:
    """Give up each address that has found another holder while this machine was off."""
    watched, probes = set(addresses.held()), 0
    deadline = time.monotonic() + _BOOT_SECONDS
    # A switch port can show carrier long before it forwards, so go on until Juju gets through.
    while watched and time.monotonic() < deadline:
        if probes >= _BOOT_PROBES and lookout.remembers():
            return
        claims = {
            address: Claim(interface.name)
            for interface in kernel.interfaces().values()
            for address in (*interface.addresses, *interface.failed)
            if address in watched
        }
        with suppress(HostError):  # the link may not be usable yet
            if rivals := addresses.rivals(claims):
                print(f"Giving up addresses that others hold: {rivals}", flush=True)
                addresses.drop(rivals)
            probes += bool(claims)
        watched.intersection_update(addresses.held())
        time.sleep(0.5)


def announce() -> None:
    """Both units answer ARP in a handover, so keep pulling clients over to this one."""
    deadline = time.monotonic() + _ANNOUNCE_SECONDS
    while time.monotonic() < deadline:
        claims = system.load(background.Task, background.ANNOUNCING).claims
        if not claims:
            return
        neighbours.announce(claims)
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


def guard() -> None:
    """Pacemaker stops an address as it gives it up, though by then netplan has it.

    A cluster that is coming apart may also run the address elsewhere for a moment, and take
    the clients with it, even after Pacemaker has left this machine.
    """
    began = last_running = time.monotonic()
    for tick in itertools.count():
        claims, now = system.load(background.Task, background.GUARDED).claims, time.monotonic()
        if not claims:
            return
        if now > min(began + _GUARD_SECONDS, last_running + _AWAIT_SECONDS):
            system.remove(background.GUARDED)
            return
        with suppress(HostError):
            addresses.revive(claims)
            if tick % 3 == 0:
                neighbours.announce(claims)
            if tick % 100 == 0 and pacemaker.is_running():
                last_running = now
        time.sleep(0.05)


def flap() -> None:
    networkd.reload_at_each_flap(addresses.held)


def copy() -> None:
    copying.carry_out()
    background.wake_soon()


if __name__ == "__main__":
    tasks = {
        task.__name__.rstrip("_"): task
        for task in (watch, boot, announce, await_, follow, guard, copy, flap)
    }
    try:
        tasks[sys.argv[1]]()
    except HostError as error:
        sys.exit(str(error))
