"""Add an address and remove it, beside `netplan apply`."""

from bench.figures import losses
from bench.stage import lost
from support.service import A, B, C, D, eventually

_FILE = "/etc/netplan/90-baseline.yaml"
# Not C: until its next boot, a unit deletes each copy of an address that it has given up.
_NETPLAN = f"network: {{version: 2, ethernets: {{primary: {{addresses: [{D}/32]}}}}}}"
_ADD = f"umask 077; echo '{_NETPLAN}' > {_FILE}; umask 022; netplan apply"
_REMOVE = f"rm {_FILE}; netplan apply"


def measure(stage):
    others = [A, B, *map(stage.own_address, stage.units())]

    def all_answer(*addresses):
        eventually(lambda: all(stage.resolves(address) for address in addresses))

    def run():
        with stage.watching(*others) as ours:
            stage.edit(A, B, C)
            unit = stage.owner(C)
            stage.edit(A, B)
            stage.assert_gone(C)
        with stage.charm_asleep(unit), stage.watching(*others) as baseline:
            stage.shell(unit, _ADD)
            all_answer(D, *others)
            stage.shell(unit, _REMOVE)
            all_answer(*others)
            eventually(lambda: stage.holders(D) == {D: []})
        return {"ours": lost(ours), "baseline": lost(baseline)}

    found = stage.repeat(run)
    return losses(
        "Queries lost on other addresses when one is added and removed",
        found["ours"],
        "`netplan apply`",
        found["baseline"],
    )
