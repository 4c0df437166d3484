"""Many zones on a unit, without Designate."""

import contextlib
import subprocess
import tempfile

from support.service import eventually

# Secondaries as Designate adds them, whose primary does not answer, and one primary.
FILL = r"""
systemctl stop named; cd /var/cache/bind; rm -f _default.nzd
data='$TTL 60\n@ SOA ns. admin. 1 3600 600 86400 60\n@ NS ns.\nwww A 203.0.113.1\n'
for n in $(seq 0 LAST); do
    printf "$data" > slave.z$n.test.id
    echo "zone \"z$n.test\" { type slave; masters { 192.0.2.250 port 5354; }; notify no;" \
        "file \"slave.z$n.test.id\"; masterfile-format text; };"
done > _default.nzf
printf "$data" > /etc/bind/db.own
echo 'zone "own.test" { type primary; file "/etc/bind/db.own"; };' >> _default.nzf
chown -R bind: .; systemctl start named
"""
ADD = """cd /var/cache/bind; install -o bind /etc/bind/db.own slave.{0}.id
rndc addzone {0} '{{ type slave; masters {{ 192.0.2.250 port 5354; }}; file "slave.{0}.id";
    masterfile-format text; }};'"""


def fill(service, units, count):
    """Replace the zones of one unit, or of several."""
    units = [units] if isinstance(units, str) else list(units)
    # Or else the first unit's zones would be copied to the others meanwhile.
    with service.idling(units if len(units) > 1 else (), "zones"):
        for unit in units:
            service.shell(unit, FILL.replace("LAST", str(count - 1)))
    for unit in units:
        service.run_start_hook(unit)
    service.wait_until_served()


def add_zone(service, unit, name):
    """Give a filled unit one more secondary, with its data."""
    service.shell(unit, ADD.format(name))


def assert_has_all(service, address, count):
    names = ["www.own.test", *(f"www.z{n}.test" for n in range(count))]
    for start in range(0, len(names), 2000):
        batch = names[start : start + 2000]
        assert service.dig(address, "+short", *batch).split() == ["203.0.113.1"] * len(batch)


@contextlib.contextmanager
def carry(service, unit, path):
    """Take a file off a unit, and yield a function that puts it on another."""

    def ssh(host, command, **pipes):
        words = ["lab", "-m", service.juju.model, "ssh", host, "--", command]
        subprocess.run(words, check=True, **pipes)

    def deliver(target, target_path):
        file.seek(0)
        ssh(target, f"cat > {target_path}", stdin=file)

    with tempfile.TemporaryFile(buffering=0) as file:
        ssh(unit, f"cat {path}", stdout=file)
        yield deliver


def lose_every_unit(service):
    """Return the new unit that is added afterwards."""
    lost = list(service.units())
    for unit in lost:
        service.lab("power-off", unit)
    service.juju.remove_unit(*lost, force=True)
    eventually(lambda: not service.units(), 600)  # Juju gives a dead agent minutes to answer
    new = service.add_unit()
    service.wait_for_status("No unit is left to copy zones from", new)
    return new
