"""The packages, corosync's configuration, and the two services."""

import os
import subprocess
from pathlib import Path

from . import juju, pacemaker

PACKAGES = ["corosync", "pacemaker", "pacemaker-cli-utils", "crmsh", "resource-agents"]
CONF = Path("/etc/corosync/corosync.conf")
CIB = Path("/var/lib/pacemaker/cib/cib.xml")
STOP_TIMEOUT = Path("/run/systemd/system/pacemaker.service.d/stop.conf")
AWAIT_LEASE = Path("/etc/systemd/system/corosync.service.d/lease.conf")
# The real charm's number of tries. A new node that has met only some peers can need several.
RESTARTS = 10
FIRST_NODE_ID = 1000

TEMPLATE = """\
totem {{
    version: 2
    transport: udpu
    ip_version: ipv4
    secauth: off
    token: 3000
    token_retransmits_before_loss_const: 10
    consensus: 3600
    join: 60
    max_messages: 20
}}
quorum {{
    provider: corosync_votequorum
    two_node: {two_node}
}}
nodelist {{
{nodes}}}
logging {{
    to_syslog: yes
}}
"""
NODE = """\
    node {{
        nodeid: {id}
        ring0_addr: {address}
    }}
"""


def _apt(*args, **env):
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive", **env}
    command = ["apt-get", "-qqy", "-o", "Dpkg::Use-Pty=0", *args]
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


def install():
    # The lab's hosts boot without waiting for DHCP, and corosync exits if it lacks its address.
    AWAIT_LEASE.parent.mkdir(exist_ok=True)
    wait = "/lib/systemd/systemd-networkd-wait-online --any --ipv4 --timeout=30"
    AWAIT_LEASE.write_text(f"[Service]\nExecStartPre=-{wait}\n")
    _apt("update")
    # Offline, so that the packages do not start their sample cluster.
    _apt("install", *PACKAGES, SYSTEMD_OFFLINE="1")
    if not CIB.exists():
        _seed_cib()


def _seed_cib():
    """Spare a new cluster its 20 s wait for a coordinator; the leader undoes this."""
    CIB.write_bytes(subprocess.check_output(["cibadmin", "--empty"]))
    for name, value in (("stonith-enabled", "false"), ("dc-deadtime", "1s")):
        command = ["crm_attribute", "--type", "crm_config", "--name", name, "--update", value]
        subprocess.run(command, env={**os.environ, "CIB_file": str(CIB)}, check=True)
    pacemaker.insist(f"chown -R hacluster:haclient {CIB.parent}")


def purge():
    """Remove the packages.

    A coordinator that has deleted its own node never finishes shutting down, and the cluster has
    none meanwhile. The real charm gives it 600 s.
    """
    STOP_TIMEOUT.parent.mkdir(exist_ok=True)
    STOP_TIMEOUT.write_text("[Service]\nTimeoutStopSec=10\n")
    pacemaker.insist("systemctl daemon-reload")
    _apt("purge", "corosync", "pacemaker")
    STOP_TIMEOUT.unlink()


def _members():
    """Each unit's ring address: whatever Juju says, as in the real charm."""
    members = {unit: bag.get("private-address") for unit, bag in juju.remotes("hanode").items()}
    if peers := juju.relations("hanode"):
        members[juju.UNIT] = juju.bag(peers[0], juju.UNIT)["ingress-address"]
    else:
        members[juju.UNIT] = juju.ask("unit-get", "private-address")
    return {unit: address for unit, address in members.items() if address}


def write_conf():
    """Write the node list, and say whether the file changed."""
    nodes = [
        NODE.format(id=FIRST_NODE_ID + int(unit.partition("/")[2]), address=address)
        for unit, address in _members().items()
    ]
    text = TEMPLATE.format(two_node=int(len(nodes) == 2), nodes="".join(nodes))
    changed = not CONF.exists() or CONF.read_text() != text
    CONF.write_text(text)
    return changed


def reload():
    write_conf()
    pacemaker.attempt("corosync-cfgtool -R")


def started():
    return bool(juju.recall("started"))


def configure():
    """Bring the file up to date, and restart both services if that changed it."""
    if (write_conf() or not started()) and not juju.recall("paused"):
        for _ in range(RESTARTS):
            _restart()
            if pacemaker.comes_up():
                break
    pacemaker.wait_until_up()


def _restart():
    if started():
        pacemaker.attempt("systemctl stop pacemaker")
        pacemaker.attempt("systemctl stop corosync")
    pacemaker.insist("systemctl enable --now corosync pacemaker")
    juju.remember("started", True)
