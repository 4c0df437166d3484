"""A tenant's and an operator's dealings with the lab's real Designate."""

import time

from support.service import eventually

UNIT = "designate/0"
_CONFIGURATION = "/etc/designate/designate.conf"


def zone_of(record):
    return record.partition("/recordsets")[0]


def wait_until_active(service, path):
    """Designate's own queries have found the change on every target, so it will send no more."""
    eventually(lambda: service.designate_api("GET", zone_of(path))["status"] == "ACTIVE")


def create(service, name, www="203.0.113.1"):
    """Return the path of the zone's www record, once the zone is active."""
    wait_until_active(service, record := service.create_zone(name, www))
    return record


def seconds_until_active(service, name):
    began = time.monotonic()
    zone = service.designate_api("POST", "/zones", name=f"{name}.", email="admin@example.org")
    wait_until_active(service, f"/zones/{zone['id']}")
    return time.monotonic() - began


def delete(service, record):
    """Return once Designate has stopped answering for the zone."""
    name = service.designate_api("DELETE", zone_of(record))["name"]
    eventually(lambda: ask(service, name) == "REFUSED", 180)


def give_priority(service):
    """Let mdns go first, as on a machine of its own. Starved, it drowns in named's queries."""
    processes = "$(systemctl show --value --property=MainPID designate-mdns mariadb)"
    service.shell(UNIT, f"for p in {processes}; do echo -10 > /proc/$p/autogroup; done")


def ask(service, name):
    address = service.juju.status().apps["designate"].units[UNIT].public_address
    return service.rcode(address, "-p", "5354", "+norecurse", name, "SOA")


def sql(service, statement):
    return service.lab("ssh", UNIT, "--", "mariadb", "-Nse", statement, "designate")


def demand_tsig(service, demands):
    edit = "$a [service:mdns]\\nquery_enforce_tsig = true" if demands else "/^.service:mdns/,$d"
    service.shell(UNIT, f"sed -i '{edit}' {_CONFIGURATION}; systemctl restart designate-mdns")
    eventually(lambda: ask(service, "no.test"))


def pools(service):
    """Return the addresses of each pool that Designate has been given, the oldest first."""
    return [line.split() for line in service.shell(UNIT, "cat /var/log/pools").splitlines()]
