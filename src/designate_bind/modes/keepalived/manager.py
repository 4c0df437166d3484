"""keepalived as a failover manager: the distribution's package, in a systemd unit of our own."""

import logging
import shutil
import time
from dataclasses import replace
from pathlib import Path

from designate_bind.modes.base import Applied, Manager
from designate_bind.modes.keepalived import keepalived_conf, neighbours, unit_settings, vrrp_files
from designate_bind.modes.keepalived.policy import KeepalivedPolicy
from designate_bind.modes.keepalived.unit_settings import Settings
from designate_bind.modes.keepalived.vrrp_files import GUARD, SERVICE
from designate_bind.network import addresses, iproute
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Unit, Vrrp, ip
from designate_bind.system import files, packages, store, systemd
from designate_bind.system.commands import run, wait_for

logger = logging.getLogger(__name__)

_CONFIGURATION = vrrp_files.STORED / "keepalived.conf"
_CLEAN_UP = vrrp_files.STORED / "clean-up"
_UNIT_FILES = [Path(__file__).with_name(name) for name in (SERVICE, GUARD)]
# The revision that keepalived has loaded. It is missing while a change is under way.
_LOADED = vrrp_files.RUNTIME / "loaded"
# Long enough for an election, or for the guard to tell a peer that it has been removed.
_VRRP_SECONDS = 1


class Keepalived(Manager):
    policy = KeepalivedPolicy
    own_settings = Path("/etc/keepalived/keepalived.conf")

    def observe(self, unit: Unit) -> KeepalivedPolicy:
        return KeepalivedPolicy(unit, tuple(masters()), _is_running())

    def prepare(self, deployment: Deployment) -> None:
        plan, chosen = deployment.plan, deployment.request.mode
        if self.policy.mode not in (chosen, plan and plan.failover.mode):
            if plan:
                _uninstall()
            return
        with files.lock("keepalived"):
            _install()
            last = settings()
            if plan and not deployment.newer_format and deployment.unit in deployment.reports:
                located = iproute.locate(iproute.interfaces())
                new = unit_settings.of_unit(
                    deployment.unit, plan, deployment.reports, located, last
                )
            else:
                new = last
            store.save(vrrp_files.SETTINGS, new)
            if last.peers - new.peers:
                time.sleep(_VRRP_SECONDS)  # or that peer would hear nobody, and take every address
            _configure(new)
            if not _is_running():
                systemd.control("start", GUARD, SERVICE)
        resources = plan.failover.resources if plan else {}
        _hand_over({a for a in new.addresses if a in resources and not resources[a].exists}, new)

    def apply(self, deployment: Deployment) -> Applied:
        """Report on keepalived. `prepare` has passed the plan on."""
        report, found = deployment.report, None
        if deployment.plan and deployment.failover.mode == self.policy.mode:
            report = replace(report, applied_revision=int(files.read(_LOADED) or 0))
        if _is_running():
            found = replace(store.load_or_default(Vrrp, vrrp_files.FINDINGS), masters=masters())
        return Applied(replace(report, vrrp=found))

    def follow_network(self) -> None:
        if not vrrp_files.SETTINGS.exists():
            return
        with files.lock("keepalived"):
            last, located = settings(), iproute.locate(iproute.interfaces())
            links = {
                subnet: replace(link, interface=located.get(link.source, link.interface))
                for subnet, link in last.links.items()
            }
            if links != last.links:
                store.save(vrrp_files.SETTINGS, replace(last, links=links))
                _configure(settings())

    def set_eligible(self, eligible: bool) -> None:
        if vrrp_files.SETTINGS.exists():
            files.write(vrrp_files.ELIGIBLE, f"{eligible:d}")

    def leave(self, has_heir: bool) -> bool:
        # A stand-by takes over with less loss from a keepalived that still runs.
        self.set_eligible(False)
        wait_for(lambda: not masters(), _VRRP_SECONDS)
        _uninstall()
        return False


def settings() -> Settings:
    return store.load_or_default(Settings, vrrp_files.SETTINGS)


def masters() -> dict[Address, int]:
    """Return the addresses that keepalived has up here, with their router ids."""
    links = settings().links.values()
    ids = {address: each.router_id for link in links for address, each in link.instances.items()}
    interfaces = iproute.interfaces().values() if ids else ()
    entries = (entry for link in interfaces if link.mac for entry in link.entries)
    up = {entry.address for entry in entries if keepalived_conf.is_its_form(entry)}
    return {address: router_id for address, router_id in ids.items() if address in up}


def _is_running() -> bool:
    if not vrrp_files.SETTINGS.exists():
        return False
    return systemd.are_active(GUARD, *([SERVICE] if settings().addresses else []))


def _install() -> None:
    if not _CONFIGURATION.exists() and not packages.is_installed("keepalived"):
        packages.install(["keepalived"])
    if not all(map(systemd.is_installed, _UNIT_FILES)):
        systemd.install(*_UNIT_FILES)
        systemd.control("try-restart", GUARD)


def _uninstall() -> None:
    if not (systemd.UNITS / SERVICE).exists():
        return
    with files.lock("keepalived"):
        systemd.uninstall(GUARD)
        systemd.control("stop", SERVICE)
        neighbours.restore_queues()
        for directory in (vrrp_files.STORED, vrrp_files.RUNTIME):
            shutil.rmtree(directory, ignore_errors=True)
        systemd.uninstall(SERVICE)  # last, because its file is the sign of work to do
    logger.info("Stopped keepalived, which this unit no longer needs")


def _hand_over(opening: set[Address], new: Settings) -> None:
    """Wait for keepalived to take the addresses that this unit holds by a grant."""
    if not (missing := opening and opening - masters().keys()):
        return
    time.sleep(_VRRP_SECONDS / 2)
    # An IPv6 address is on its link already, and keepalived takes that copy as it is.
    with files.lock():
        held = missing.intersection(addresses.held())
        iproute.apply(
            f"{iproute.link_addition(address, link.interface, 128)} noprefixroute"
            for link in new.links.values()
            for address in held.intersection(link.instances)
            if ip(address).version == 6
        )


def _configure(new: Settings) -> None:
    """Have keepalived load the settings."""
    text = keepalived_conf.render(new)
    if text != files.read(_CONFIGURATION) or not _LOADED.exists():
        files.remove(_LOADED)
        files.make_directory(vrrp_files.RUNTIME)
        with files.scratch_directory() as scratch:
            files.write(scratch / "keepalived.conf", text)
            run("keepalived", "--config-test", "--use-file", scratch / "keepalived.conf")
        commands = keepalived_conf.clean_up_commands(new)
        files.write(_CLEAN_UP, "".join(f"{command}\n" for command in commands))
        is_new = files.write(_CONFIGURATION, text)
        if systemd.state(SERVICE) == "active":
            systemd.control("reload" if new.addresses else "stop", SERVICE)
        if is_new:
            count = len(new.addresses)
            logger.info("keepalived now has %d addresses, by plan %d", count, new.revision)
    files.write(_LOADED, str(new.revision))
