"""Bring a machine that an earlier release has set up to today's form. Each step runs once."""

import shutil
from dataclasses import dataclass, field, replace

from designate_bind.network import addresses, iproute, ledger, netplan
from designate_bind.network.netplan_text import OURS, Definition
from designate_bind.plan.model import Address
from designate_bind.system import files, paths, store, systemd, unit_flags
from designate_bind.zones import exchange


@dataclass(frozen=True)
class _Done:
    steps: int = 0


@dataclass(frozen=True)
class _Earlier:
    """The fields of an earlier release's files that are about links."""

    addresses: dict[Address, Definition | None] = field(default_factory=dict)
    # These have left a link's definition, and networkd may remember them.
    left_link: dict[Address, Definition | None] = field(default_factory=dict)
    removed: tuple[Address, ...] = ()


def run_pending() -> None:
    """Run the steps that this machine has not had. A step that dies is run again."""
    steps = (_retire_tasks, _move_off_links, _retire_copy)
    for done in range(store.load_or_default(_Done, paths.MIGRATIONS).steps, len(steps)):
        steps[done]()
        store.save(paths.MIGRATIONS, _Done(done + 1))


def open_gate() -> None:
    """Call a unit level that was serving before it had a synchroniser, so that no address moves.

    This must come before the new programs start.
    """
    if exchange.brief() is None and unit_flags.load().seeded and (pid := exchange.named_pid()):
        exchange.save_result(exchange.Result(compared=pid, is_level=True))


def _retire_tasks() -> None:
    """Remove the timer and the one-shot tasks, whose work the keeper and the watcher now do."""
    systemd.uninstall("designate-bind.timer")
    tasks = ("announce", "await", "boot", "flap", "follow", "guard", "watch")
    # With a pattern, a unit that is not loaded is no error.
    patterns = (f"designate-bind@{task}*" for task in tasks)
    # Stopping a gate takes its link out of dormant mode.
    systemd.control("stop", *patterns, "designate-bind-gate@*")
    files.remove(systemd.UNITS / "designate-bind-gate@.service")
    for link in systemd.UNITS.glob("*.wants/designate-bind@*"):
        files.remove(link)
    for package in ("host", "service_ips"):
        shutil.rmtree(paths.CODE / package, ignore_errors=True)


def _retire_copy() -> None:
    """Remove the task that copied zones. The synchroniser finds what that task had missed."""
    systemd.control("stop", "designate-bind@*")
    files.remove(systemd.UNITS / "designate-bind@.service")
    files.remove(paths.STATE / "missed-zones.json")


def _move_off_links() -> None:
    """Move the addresses from the links' netplan definitions to lo.

    networkd remembers them until a boot. Before systemd 257 it cannot forget without harm.
    """
    with files.lock():
        earlier = store.load_or_default(_Earlier, paths.LEDGER)
        removed = store.load_or_default(_Earlier, paths.RUNTIME / "networkd-behind.json").removed
        on_links = {a: where for a, where in earlier.addresses.items() if where and where != OURS}
        on_links = dict.fromkeys(removed) | earlier.left_link | on_links
        if not on_links:
            return
        record = ledger.load()
        record = replace(
            record,
            addresses={address: where and OURS for address, where in record.addresses.items()},
            in_netplan=netplan.is_safe(iproute.interfaces()),
            left=tuple(sorted({*record.left, *on_links} - set(record.on_lo))),
        )
        addresses.arrange(record, record.on_lo, spared=record.addresses)
        netplan.cut_from_other_files(on_links, lambda address, where: where == on_links[address])
        netplan.forget(on_links, definition="*")
        addresses.store_for_boot(replace(record, settled=False))  # this saves the ledger last
