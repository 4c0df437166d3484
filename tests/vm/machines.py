"""What the tests of full machines share."""

from support.service import APP, eventually

UNIT, SIX = f"{APP}/0", "2001:db8::53"
BASE_FILE = "/etc/netplan/50-cloud-init.yaml"
SEED = "/var/lib/cloud/seed/nocloud"
# An emulated machine is ten or twenty times slower than a container.
PATIENCE = 600


def wait_for_answers(service, *addresses):
    eventually(lambda: all(map(service.answers, addresses)), PATIENCE)


def assert_booted_well(service, unit):
    """Every unit of systemd has started, wait-online too, and none was left out for a cycle."""
    state = service.shell(unit, "systemctl is-system-running --wait || systemctl --failed")
    assert state == "running"
    waited = "systemctl is-active systemd-networkd-wait-online cloud-init systemd-resolved"
    assert service.shell(unit, waited).split() == ["active"] * 3
    assert "ordering cycle" not in service.shell(unit, "journalctl --boot --priority=warning")
