"""`lab setup` for full machines: QEMU, a kernel, and a disk that is like a cloud image."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

from .. import images
from ..common import CACHE, PATH, LabError

BASE = "debian@12"
QEMU = "qemu-system-x86_64"
TOOLS = {QEMU: "qemu-system-x86", "debugfs": "e2fsprogs"}
INSTALLED = [
    *images.INSTALLED,
    *("linux-image-cloud-amd64", "kmod", "apparmor", "cloud-init", "systemd-resolved"),
    # What the charms would install. An emulated machine takes many minutes for each.
    *("bind9", "bind9-utils", "bind9-dnsutils", "keepalived"),
    *("corosync", "pacemaker", "pacemaker-cli-utils", "crmsh", "resource-agents"),
]
# Run in the new root.
TUNING = """
systemctl enable systemd-networkd systemd-networkd-wait-online systemd-resolved
systemctl set-default multi-user.target
systemctl disable named
rm /etc/corosync/corosync.conf
for unit in corosync pacemaker; do
    mkdir -p /etc/systemd/system/$unit.service.d
    printf '[Unit]\\nConditionPathExists=/etc/corosync/corosync.conf\\n' \
        > /etc/systemd/system/$unit.service.d/lab.conf
done
# What follows costs time and serves no test. cloud-init's first two stages set up the network.
systemctl mask cloud-config.service cloud-final.service getty.target serial-getty@.service \
    timers.target e2scrub_reap.service ldconfig.service systemd-journal-catalog-update.service \
    systemd-logind.service systemd-update-utmp.service systemd-update-utmp-runlevel.service \
    systemd-sysusers.service systemd-firstboot.service systemd-pstore.service modprobe@.service \
    dev-hugepages.mount dev-mqueue.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    sys-kernel-config.mount sys-fs-fuse-connections.mount systemd-binfmt.service logd.service
rm /etc/apparmor.d/sbin.dhclient /etc/apparmor.d/nvidia_modprobe /etc/apparmor.d/lsb_release
mkdir -p /etc/systemd/system-generators
for generator in $(ls /lib/systemd/system-generators | grep -v 'netplan\\|fstab'); do
    ln -s /dev/null /etc/systemd/system-generators/$generator
done
ln -s /lib/systemd/system/cloud-init.target /etc/systemd/system/multi-user.target.wants/
cat > /etc/cloud/cloud.cfg.d/99-lab.cfg <<END
datasource_list: [NoCloud]
cloud_init_modules: [set_hostname]
system_info: {network: {renderers: [netplan]}}
END
mkdir -p /etc/netplan /srv/archive /etc/systemd/resolved.conf.d
printf '[Resolve]\\nFallbackDNS=\\n' > /etc/systemd/resolved.conf.d/lab.conf
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
echo '/dev/vda /srv/archive ext4 ro' > /etc/fstab
rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/70debconf /etc/hostname /etc/machine-id
echo 'deb [trusted=yes] file:/srv/archive ./' > /etc/apt/sources.list
echo 'APT::Install-Recommends "false"; Acquire::Languages "none";' > /etc/apt/apt.conf.d/lab
# A full machine loses what it has not synced when its power goes.
sed -i /force-unsafe-io/d /etc/dpkg/dpkg.cfg.d/*
python3 -m compileall -q /usr/lib/python3* /usr/share/netplan || true
"""
KVM_WORKS = Path(CACHE, "vms/kvm-works")
# Under a working KVM, a kernel with no disk boots and gives up in about a second.
KVM_TRIAL_SECONDS = 10


def directory():
    """Return the directory that has the files `kernel`, `disk` and `archive`."""
    return images.cached("vms", BASE, INSTALLED, TUNING, images.archive(BASE).name)


def require(base):
    """Refuse a base that no full machine has, or a machine that is not built yet."""
    if base != BASE:
        raise LabError(f"full machines have only {BASE}")
    if not directory().exists():
        raise LabError("no full machine is built yet: run LAB_HOSTS=vm tests/lab/bin/lab setup")


def _build(target):
    with images.step("building a full machine (a few minutes)"):
        root = target / "root"
        images.bootstrap(BASE, root, INSTALLED)
        images.run("chroot", root, "sh", "-ec", TUNING)
        shutil.copy(next(root.glob("boot/vmlinuz-*")), target / "kernel")
        shutil.rmtree(root / "boot")  # The kernel can read an NVMe disk with no initrd.
        for name, source in (("disk", root), ("archive", images.archive(BASE))):
            images.run("mke2fs", "-q", "-t", "ext4", "-d", source, target / name, "3G")
        shutil.rmtree(root)


def _kvm_runs(kernel):
    """Return whether KVM runs this kernel. Some machines have a /dev/kvm that cannot."""
    command = [
        *(QEMU, "-accel", "kvm", "-cpu", "host", "-m", "256", "-nodefaults", "-no-reboot"),
        *("-display", "none", "-serial", "stdio", "-kernel", kernel),
        *("-append", "console=ttyS0 panic=-1"),
    ]
    try:
        done = subprocess.run(
            command, input=b"", capture_output=True, timeout=KVM_TRIAL_SECONDS, env={"PATH": PATH}
        )
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root" in done.stdout


def setup():
    if platform.machine() != "x86_64":
        raise LabError("full machines need an amd64 machine")
    with images.locked(images.SETUP_LOCK):
        images.install_tools(TOOLS)
    built = images.build_once(directory(), _build)
    if os.path.exists("/dev/kvm") and _kvm_runs(built / "kernel"):
        KVM_WORKS.touch()
        print("lab setup: full machines will run under KVM")
    else:
        KVM_WORKS.unlink(missing_ok=True)
        print("lab setup: KVM runs no guest here, so full machines will be emulated")
