"""One packed charm, whatever the machine's Python is or becomes."""

import subprocess
import zipfile

import pytest

from support.service import APP, CHARM, A, B, eventually
from support.zones import assert_has_all, fill

PROGRAMS = f"{APP}-keeper {APP}-watcher {APP}-zones"
# Unpacks Debian's arm64 Python, and the emulator for it. Nothing is registered with the kernel.
FETCH_ARM64 = """
cd "$1"
unshare --mount mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3 \
    bookworm root "${LAB_MIRROR:-http://deb.debian.org/debian}"
apt-get download -qq qemu-user-static
dpkg-deb --fsys-tarfile qemu*.deb | tar -xO ./usr/bin/qemu-aarch64-static > root/qemu
chmod +x root/qemu
"""
# The lab's hook tools and netplan keep the machine's own Python.
USE_ARM64 = r"""set -e
mkdir /opt/arm64; tar -C /opt/arm64 -x
sed -i '1s/python3/python3.11/' /usr/bin/juju-exec /usr/share/netplan/netplan.script
rm /usr/bin/python3
cat > /usr/bin/python3 <<'END'
#!/bin/sh
exec /opt/arm64/qemu -0 /usr/bin/python3 -L /opt/arm64 -E PYTHONHOME=/opt/arm64/usr \
    /opt/arm64/usr/bin/python3.11 "$@"
END
chmod +x /usr/bin/python3
"""


def test_the_packed_charm_has_no_compiled_file_and_has_its_papers():
    with zipfile.ZipFile(CHARM) as packed:
        starts = {name: packed.read(name)[:4] for name in packed.namelist()}
    assert {"LICENSE", "README.md", "icon.svg"} <= starts.keys()
    assert [n for n, start in starts.items() if start in (b"\x7fELF", b"MZ\x90\0")] == []
    assert [name for name in starts if name.endswith((".pyc", ".so"))] == []


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["netplan", pytest.param("keepalived", marks=pytest.mark.full)])
def test_a_release_upgrade_of_each_unit_in_turn_loses_no_query(service, mode):
    service.deploy(2, A, B, config={"service-ips-mode": mode})
    fill(service, service.units(), 3)
    service.wait_for_status(f"active: {mode}: 2 of 2")
    with service.losing_nothing_on(A, B, name="z1.test", rate=200):
        for unit, shown in service.units().items():
            upgrade = ("upgrade-machine", shown.machine)
            service.juju.cli(*upgrade, "prepare", "debian@13", "--yes")
            assert service.status(unit).startswith("maintenance: Ready for do-release-upgrade")
            eventually(lambda unit=unit: unit not in str(service.holders(A, B)))
            service.lab("power-off", unit)
            service.lab("change-release", unit, "debian@13")
            service.lab("power-on", unit)
            assert service.shell(unit, "python3 --version").startswith("Python 3.13")
            service.juju.cli(*upgrade, "complete")
            eventually(lambda unit=unit: [unit] in service.holders(A, B).values())
            service.wait_until_served()
            assert service.shell(unit, f"systemctl is-active {PROGRAMS}").split() == ["active"] * 3
    assert service.application().message == f"{mode}: 2 of 2 service IPs served"
    assert_has_all(service, A, 3)


@pytest.mark.full
@pytest.mark.standin
def test_a_unit_with_an_arm64_python_copies_the_zones_and_serves_an_address(service, tmp_path):
    subprocess.run(["sh", "-ec", FETCH_ARM64, "-", tmp_path], check=True)
    service.deploy(1, A, B)
    fill(service, service.leader(), 20)
    service.juju.deploy("recorder")
    service.settle()
    with subprocess.Popen(["tar", "-cC", tmp_path / "root", "."], stdout=subprocess.PIPE) as tar:
        ssh = ["lab", "-m", service.juju.model, "ssh", "recorder/0", "--", USE_ARM64]
        subprocess.run(ssh, stdin=tar.stdout, check=True)
    new = service.add_unit(to=service.juju.status().apps["recorder"].units["recorder/0"].machine)
    assert service.shell(new, "python3 -c 'import os; print(os.uname().machine)'") == "aarch64"
    service.wait_for_status("active: Unit is ready, serving", new, 300)
    service.wait_until_served(300)
    assert_has_all(service, service.own_address(new), 20)
    assert service.shell(new, "pgrep -cf 'qemu.*designate_bind[.]agent'") == "3"
    assert service.answers(A) and service.answers(B)
