"""One model of the lab, and the ways in which changes and faults reach into it."""

import contextlib
import json
import secrets
import shlex
from collections import Counter

import jubilant

from lab.jujulab.front import ask
from soak.designate import Designate
from soak.wanted import FIRST_ZONES, name
from support import anycast
from support.service import APP, HEALTH_ZONE, LOOK_NOW, Service, eventually


class Site(Service):
    def __init__(self, juju, mode):
        super().__init__(juju)
        self.mode, self.hacluster = mode, mode == "hacluster"
        # What really happened, where a step alone does not say.
        self.tally = Counter()
        self.designate = Designate(self)

    def snapshot(self):
        """`lab snapshot`, without the cost of starting a command."""
        return self._ask("lab", "snapshot", APP)

    def is_green(self):
        shown = self._ask("juju", "status", APP, "--format", "json")["applications"][APP]
        return shown["application-status"]["current"] == "active"

    def _ask(self, program, *words):
        reply = ask(self.juju.model, program, list(words))
        assert "stdout" in reply, reply
        return json.loads(reply["stdout"])

    def wait_for_host(self, unit):
        eventually(lambda: name(unit) in self.snapshot()["hosts"])

    def between_hooks(self, unit, *words):
        """Return the command's output, or None if the unit's removal ended first."""
        try:
            return self.juju.cli("exec", "--unit", unit, "--", shlex.join(words))
        except jubilant.CLIError:
            if unit in self.units():
                raise
            return None

    def let_hooks_run(self, seconds):
        """Under a fault, hooks may fail or never end."""
        with contextlib.suppress(AssertionError):
            self.lab("settle", "--timeout", str(seconds))

    def retry_failed_hooks(self):
        """Juju would, after a pause."""
        self.juju.cli("resolved", "--all")

    def hurry_timers(self, units):
        """Do now what the watcher would do within 15 s, where the watcher is running."""
        tick = f"systemd-run --collect sh -c {shlex.quote(LOOK_NOW)}"
        for unit in units:
            self.shell(name(unit), f"! systemctl -q is-active designate-bind-watcher || {tick}")

    def dark(self, addresses):
        """Those that do not answer the client over both UDP and TCP."""
        silent = set()
        for transport in ("+notcp", "+tcp") if addresses else ():
            queries = " ".join(f"{HEALTH_ZONE} SOA @{address}" for address in addresses)
            dig = f"dig +short +identify +time=1 +tries=1 {transport} {queries} || true"
            answers = self.lab("client", "--", "sh", "-c", dig)
            silent |= {a for a in addresses if f" from server {a} in " not in answers}
        return sorted(silent)

    def story(self):
        """Return the status, Juju's log and the journal of each running host."""
        parts = [self.juju.cli("status"), self.log("--level=INFO")]
        for unit in self.snapshot()["hosts"]:
            state = "ip -brief address; tail -n+1 /etc/netplan/*; journalctl -o short-precise"
            with contextlib.suppress(AssertionError):  # it may have just gone
                parts.append(f"==> {unit}\n{self.shell(unit, state)}")
        return "\n".join(parts)


@contextlib.contextmanager
def deployed(wanted, base=None, keep_on_failure=False):
    juju = jubilant.Juju()
    config = {"default-base": base} if base else None
    juju.add_model(f"soak-{wanted.mode}-{secrets.token_hex(3)}", config=config)
    keep = False
    try:
        site = Site(juju, wanted.mode)
        if is_bgp := wanted.mode == "bgp":
            site.lab("router", "on")
        site.deploy(len(wanted.units), *wanted.in_force, config=anycast.OPTIONS if is_bgp else {})
        site.designate.deploy()
        for zone in FIRST_ZONES:
            site.designate.create(zone)
        if wanted.mode == "keepalived":
            juju.config(APP, {"service-ips-mode": wanted.mode})
        if wanted.hacluster:
            site.add_hacluster(len(wanted.units))
        yield site
    except Exception:
        keep = keep_on_failure
        raise
    finally:
        if not keep:
            juju.destroy_model(juju.model)
