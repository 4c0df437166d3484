"""create-backup and restore-backup."""

import jubilant
import pytest

from support import designate
from support.service import APP, A, B, eventually
from support.zones import assert_has_all, carry, fill, lose_every_unit


@pytest.mark.parametrize("count", [150, pytest.param(10_000, marks=pytest.mark.full)])
def test_every_unit_is_lost_and_a_new_one_serves_every_zone_from_a_backup(service, count):
    service.deploy(1, A, B)
    old = service.leader()
    fill(service, old, count)
    earlier = (f"{APP}-2020010{day}T000000Z.gz" for day in range(1, 10))
    service.shell(old, f"install -dm700 /var/backups/{APP}; cd $_; touch {' '.join(earlier)}")
    with service.losing_nothing_on(A, name="z1.test"):
        made = service.run(old, "create-backup")
    assert made["zones"] == str(count + 1)
    assert service.shell(old, f"stat -c '%a %U' {made['path']}") == "600 root"
    assert len(service.shell(old, f"ls -A /var/backups/{APP}").split()) == 7
    keys = "grep -hoP '(?<=secret .)[^\"]+' /etc/bind/*.key"
    assert service.shell(old, f'zcat {made["path"]} | grep -cF "$({keys})" || true') == "0"

    with carry(service, old, made["path"]) as deliver:
        new = lose_every_unit(service)
        deliver(new, "/root/backup.gz")
    with pytest.raises(jubilant.TaskError, match="may lack zones"):
        service.run(new, "create-backup")
    service.shell(new, "head -c -9 /root/backup.gz > /root/cut.gz")
    with pytest.raises(jubilant.TaskError, match="is cut short"):
        service.run(new, "restore-backup", path="/root/cut.gz")
    tried = service.run(new, "restore-backup", path="/root/backup.gz", dry_run=True)
    assert tried["restored"] == made["zones"]
    assert service.shell(new, "ls /var/cache/bind | grep -c 'slave\\|seed' || true") == "0"

    service.run(new, "restore-backup", path="/root/backup.gz")
    service.wait_until_served(180)
    assert_has_all(service, A, count)
    again = service.run(new, "restore-backup", path="/root/backup.gz")
    assert (again["restored"], again["kept"]) == ("0", made["zones"])


@pytest.mark.full
def test_a_new_application_follows_a_designate_that_has_moved_and_changed(service):
    service.deploy(1, A)
    service.add_designate()
    records = {name: designate.create(service, f"{name}.test") for name in ("a", "b", "c", "d")}
    backup = service.run(service.leader(), "create-backup")["path"]
    service.designate_api("PUT", records["a"], records=["203.0.113.2"])
    designate.delete(service, records["b"])
    designate.wait_until_active(service, records["a"])
    eventually(lambda: service.resolve(A, "www.a.test") == "203.0.113.2")
    kept = service.run(service.leader(), "restore-backup", path=backup)
    assert (kept["restored"], kept["deleted-since"]) == ("0", "b.test")

    with carry(service, service.leader(), backup) as deliver:
        service.juju.remove_application(APP)
        eventually(lambda: APP not in service.juju.status().apps, 180)
        service.deploy(2, A, B)
        deliver(unit := service.leader(), "/root/backup.gz")
    # In the backup, Designate had an address that nobody has now.
    moved = r"s/masters *{[^}]*}/masters { 192.0.2.200 port 5354; }/"
    service.shell(unit, f"zcat /root/backup.gz | sed '{moved}' | gzip > /root/moved.gz")
    assert service.run(unit, "restore-backup", path="/root/moved.gz")["restored"] == "4"
    for address in (A, B):
        eventually(lambda a=address: service.resolve(a, "www.b.test") == "203.0.113.1")

    service.juju.integrate(APP, "designate")
    for address in (A, B):
        eventually(lambda a=address: service.resolve(a, "www.a.test") == "203.0.113.2")
        eventually(lambda a=address: service.rcode(a, "b.test", "SOA") == "REFUSED")
    service.wait_until_served()
    for unit in service.units():
        assert "192.0.2.200" not in service.shell(unit, "rndc showzone c.test")
