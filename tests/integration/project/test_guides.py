"""The guides' commands, taken out of the Markdown and run as they are written.

A comment after a command is checked too: `# wait for "TEXT"` against `juju status`, and
`# prints TEXT` or `# prints nothing` against its output.
"""

import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import designate
from support.service import APP, CHARM, ROOT, A, B, C, D, eventually
from support.zones import carry, lose_every_unit

pytestmark = pytest.mark.full

DOCS = ROOT / "docs"
ZONE, WWW, RESOLVER = "cloud.example.com", "203.0.113.80", "192.0.2.53"
SECONDARY, INSTALL_NSD = "192.0.2.54", "apt-get update; apt-get -y install nsd"

# The operator's own tools. Designate's host has the real client.
TOOLS = """
dig() { lab client -- dig "$@"; }
openstack() {
    lab ssh designate/0 -- openstack --os-auth-type none \
        --os-endpoint http://127.0.0.1:9001/v2 "$@"
}
"""
# One named is the root, the parent zone and a resolver, so no query leaves the lab's subnet.
PARENT = f"""
set -e; mkdir -p /srv/parent; cd /srv/parent
ip address replace {RESOLVER}/32 dev eth0
if ! command -v named; then systemctl mask named; apt-get update; apt-get -y install bind9; fi
cat > named.conf <<END
options {{ directory "/srv/parent"; dnssec-validation no; allow-recursion {{ localnets; }}; }};
zone "." {{ type primary; file "zone"; }};
zone "example.com" {{ type primary; file "zone"; }};
END
cat > zone <<'END'
$TTL 3600
@ SOA parent hostmaster 1 3600 600 86400 60
@ NS parent
parent A {RESOLVER}
RECORDS
END
systemctl stop parent 2> /dev/null || true
systemd-run --quiet --unit parent named -f -c /srv/parent/named.conf
"""


class Guide:
    def __init__(self, service, page, directory):
        self.service, self.directory = service, directory
        _, *parts = re.split(r"^#+ (.+)\n", (DOCS / page).read_text(), flags=re.M)
        self.sections = dict(zip(parts[::2], parts[1::2], strict=True))
        self.unplayed = {heading for heading in self.sections if self.blocks(heading, "sh")}

    def blocks(self, heading, language):
        pattern = rf"^```{language}\n(.*?)^```"
        return "".join(re.findall(pattern, self.sections[heading], re.M | re.S))

    def play(self, heading):
        """Run a section's commands, and return what the last one printed."""
        self.unplayed.discard(heading)
        script = self.for_this_model(self.blocks(heading, "sh"))
        for command in re.split(r"\n(?! )", script.strip()):  # a quoted text may go on, indented
            output = self.run(command)
        return output

    def for_this_model(self, script):
        """The guides speak of units 0 and 1, and of the first one's address."""
        script = script.replace("\\\n", "")
        if APP not in self.service.juju.status().apps:
            return script
        units = in_order(self.service)
        script = re.sub(rf"{APP}/(\d)", lambda match: units[int(match[1])], script)
        return script.replace("192.0.2.101", self.service.own_address(units[0]))

    def run(self, command):
        if printed := re.search(r"# prints (.+)", command):
            wanted = "" if printed[1] == "nothing" else printed[1]
            eventually(lambda: self.shell(command) == wanted)
            return wanted
        output = self.shell(command)
        self.service.settle()
        if awaited := re.search(r'# wait for "(.+)"', command):
            eventually(lambda: awaited[1] in self.service.juju.cli("status"), 180)
        return output

    def shell(self, command):
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", TOOLS + command],
            cwd=self.directory,
            env=os.environ | {"JUJU_MODEL": self.service.juju.model},
            capture_output=True,
            text=True,
        )
        print(f"$ {command}\n{done.stdout}{done.stderr}")
        # `juju run` exits with 0 when an action fails.
        assert done.returncode == 0 and not re.search(r"Action id \d+ failed", done.stderr)
        return done.stdout.strip()


@contextlib.contextmanager
def following(service, page, leaving_out=()):
    """By the end of the block, every section with commands must have been played."""
    with tempfile.TemporaryDirectory() as directory:
        for base in ("22.04", "24.04"):
            Path(directory, f"{APP}_ubuntu@{base}-amd64.charm").symlink_to(CHARM.resolve())
        guide = Guide(service, page, directory)
        yield guide
    assert guide.unplayed == set(leaving_out)


def in_order(service):
    return sorted(service.units(), key=lambda unit: int(unit.partition("/")[2]))


def publish_in_parent(service, records):
    """This empties the resolver's cache too, as the end of a TTL would."""
    service.shell("parent/0", PARENT.replace("RECORDS", records))
    eventually(lambda: service.resolve(RESOLVER, "parent.example.com") == RESOLVER)


def delegation(service):
    return service.run(service.leader(), "show-service-ips")["parent-zone"].replace("ZONE", ZONE)


def assert_served(service, *addresses):
    service.wait_until_served(180)
    service.owners(*addresses)
    assert {service.resolve(address, f"www.{ZONE}") for address in addresses} == {WWW}


def test_moving_from_the_old_charm(service):
    service.deploy(2, config={"service_ips": f"{A},{B}"}, charm="old-designate-bind")
    service.assert_gone(A, B)
    with following(service, "how-to/moving.md") as guide:
        guide.play("Refresh")
    service.wait_until_served()
    assert len(set(service.owners(A, B).values())) == 2


def test_replacing_units_in_each_mode(service):
    service.deploy(3, A, B)
    with (
        following(service, "how-to/replacing.md") as guide,
        following(service, "how-to/modes.md") as modes,
    ):
        modes.play("From netplan to hacluster")
        service.lab("power-off", in_order(service)[1])
        eventually(lambda: service.answers(A) and service.answers(B))
        guide.play("A dead unit")
        service.wait_until_served(360)
        guide.play("A live unit")
        service.wait_until_served(360)
        eventually(lambda: service.cib("nodes").count("<node ") == 3)
        modes.play("From hacluster to netplan")
        service.wait_until_served()

        with service.losing_nothing_on(A, B):
            modes.play("To keepalived")
            modes.play("From keepalived")
            guide.play("A live unit")
            service.wait_until_served()
        service.lab("power-off", in_order(service)[1])
        with following(service, "how-to/troubleshooting.md") as help:
            help.play("A machine is down")
            service.owners(A, B)
            service.lab("power-on", in_order(service)[1])
            help.play("When the machine is back")
        service.wait_until_served()
        service.lab("power-off", in_order(service)[1])
        guide.play("A dead unit")
    service.wait_until_served()
    assert len(set(service.owners(A, B).values())) == 2


@pytest.fixture(scope="module")
def tutorial(shared):
    # Or else the stand-in's own `pool update` could do what a guide fails to.
    shared.juju.deploy("designate", config={"update-zones": False})
    shared.juju.deploy("recorder", "parent")
    with following(shared, "tutorial.md") as guide:
        guide.play("2. Deploy")
        table = shared.run(shared.leader(), "show-service-ips")["addresses"]
        assert table.strip() == guide.blocks("2. Deploy", "text").strip()
        guide.play("3. Connect Designate")
        guide.play("4. Create the zone")
        publish_in_parent(shared, "")
        assert shared.rcode(RESOLVER, f"www.{ZONE}") == "NXDOMAIN"
        records = guide.blocks("5. Delegate", "text").strip()
        assert records == delegation(shared).strip()
        publish_in_parent(shared, records)
        guide.play("5. Delegate")
    return shared


@pytest.fixture
def cloud(tutorial):
    """The model as the tutorial leaves it, which each test restores."""
    assert_served(tutorial, A, B)
    return tutorial


def test_after_the_tutorial_the_parent_and_the_zone_name_the_same_servers(cloud):
    referral = cloud.dig(RESOLVER, "+norecurse", "+noall", "+authority", ZONE, "NS")
    in_parent = {line.split()[-1] for line in referral.splitlines()}
    assert set(cloud.dig(A, "+short", ZONE, "NS").split()) == in_parent
    assert {cloud.resolve(RESOLVER, name) for name in in_parent} == {A, B}


def test_renumbering_and_staging(cloud):
    with following(cloud, "how-to/addresses.md") as guide:
        old_records = delegation(cloud)
        with cloud.losing_nothing_on(A, B, name=ZONE):
            guide.play("1. Serve both sets")
            guide.play("2. Point the names at the new set")
            publish_in_parent(cloud, old_records.replace(A, C).replace(B, D))
        with cloud.losing_nothing_on(C, D, name=ZONE):
            guide.play("3. Wait, then drop the old set")
        cloud.assert_gone(A, B)
        guide.play("Staging an edit")
        assert_served(cloud, A, B)
        cloud.assert_gone(C, D)
        cloud.juju.config(APP, reset="service-ips-rollout")
        # The staged edit has gone back to the old set, and the zone's records have not.
        cloud.wait_for_status(f"ns1.{ZONE} still points to removed {C}")
        for name, address in (("ns1", A), ("ns2", B)):
            guide.shell(f"openstack recordset set --record {address} {ZONE}. {name}.{ZONE}.")
        publish_in_parent(cloud, old_records)
    eventually(lambda: "still points" not in cloud.application().message)


def test_maintenance(cloud):
    before, unit = cloud.owners(A, B), in_order(cloud)[1]
    with following(cloud, "how-to/maintenance.md") as guide:
        with cloud.losing_nothing_on(A, B, name=ZONE):
            guide.play("Take a unit out")
            cloud.lab("power-off", unit)
            cloud.lab("power-on", unit)
            cloud.settle()
            assert "Drained" in cloud.status(unit)
            guide.play("Stop named too")
            guide.play("Bring it back")
            eventually(lambda: cloud.holders(A, B) == {a: [u] for a, u in before.items()})
        guide.play("Restart named")
    assert_served(cloud, A, B)


def test_facing_the_internet(cloud):
    cloud.juju.deploy("recorder", "nsd")
    cloud.settle()
    cloud.shell("nsd/0", f"ip address add {SECONDARY}/32 dev eth0; {INSTALL_NSD}")
    with (
        following(cloud, "how-to/internet.md", ["What listens where"]) as guide,
        following(cloud, "how-to/secondaries.md") as secondaries,
    ):
        guide.play("The defaults")
        secondaries.play("Admit the secondary")
        key = Path(secondaries.directory, "key.yaml").read_text().split()[-1]
        text = secondaries.blocks("NSD", "text").replace("THE SECRET FROM key.yaml", key)
        text += f"    outgoing-interface: {SECONDARY}\nserver:\n    ip-address: {SECONDARY}\n"
        cloud.shell("nsd/0", f"echo '{text}' > /etc/nsd/nsd.conf; systemctl restart nsd")
        eventually(lambda: cloud.resolve(SECONDARY, f"www.{ZONE}") == WWW)
        guide.play("Rotate the keys")
    cloud.wait_for_status("waiting for the old key's grace")
    cloud.run(cloud.leader(), "rotate-keys", grace=0)
    cloud.juju.config(APP, reset=["rate-limit", "secondaries", "transfer-key", "catalog-zone"])
    cloud.juju.remove_application("nsd")
    eventually(lambda: "rotating" not in cloud.application().message)


def test_announcing_over_bgp(cloud):
    with following(cloud, "how-to/bgp.md") as guide:
        file = Path(guide.directory, "frr.conf")
        file.write_text(guide.blocks("2. Prepare the routers", "text"))
        cloud.lab("router", "on", "--program", "frr", "--config", str(file))
        guide.play("3. Switch")
        guide.play("4. Check an answer")
        cloud.wait_until_served()
        guide.play("Use a password")
        cloud.wait_for_status("is down: no answer", seconds=180)
        cloud.lab("router", "on", "--program", "frr", "--password", "change-me")
        cloud.wait_until_served()
        guide.play("Leave bgp mode")
    assert_served(cloud, A, B)


def test_the_query_log(cloud):
    with following(cloud, "how-to/logs.md") as guide:
        guide.play("Log every query")
    assert "www.cloud" in cloud.shell(cloud.owner(A), "cat /var/log/named/queries")
    assert "logging is OFF" in cloud.shell(cloud.owner(A), "rndc status")


def test_backups(cloud):
    with following(cloud, "how-to/backups.md", ["Copy it off the machine"]) as guide:
        path = re.search(r"path: (\S+)", guide.play("Make a backup"))[1]
        with carry(cloud, cloud.leader(), path) as deliver:
            cloud.shell(new := lose_every_unit(cloud), "mkdir -p /home/ubuntu")
            deliver(new, "/home/ubuntu/backup.gz")
        guide.play("Restore")
    cloud.add_unit()
    assert_served(cloud, A, B)


def test_deleting_a_zone_and_refilling_from_designate(cloud):
    unit = in_order(cloud)[1]
    cloud.juju.run("designate/0", "add-zones", {"count": 10}, wait=300)
    cloud.juju.run("designate/0", "add-zones", {"count": 10, "prefix": "gone"}, wait=300)
    designate.sql(cloud, "update zones set deleted = 'x' where name like 'gone%'")
    cloud.wait_for_status("run sync-zones prune=true", unit, 180)
    with following(cloud, "how-to/zones.md") as guide:
        guide.play("When Designate lacks many zones")
        assert cloud.rcode(cloud.own_address(unit), "gone0.test") == "REFUSED"
        cloud.wait_until_served()

        lost = in_order(cloud)
        for unit in lost:
            cloud.lab("power-off", unit)
        cloud.juju.remove_unit(*lost, force=True)
        new = cloud.add_unit()
        assert "No unit is left to copy zones from" in cloud.status(new)
        assert cloud.rcode(cloud.own_address(new), ZONE) == "REFUSED"
        guide.play("1. Have Designate send every zone")
        guide.play("2. Check that all have come")
        cloud.assert_gone(A, B)
        guide.play("3. Let the unit serve")
    assert_served(cloud, A, B)
    assert [cloud.resolve(address, "www.z9.test") for address in (A, B)] == ["203.0.113.1"] * 2
