"""What an operator does. Each change is begun under the step's faults, and finished after them."""

from dataclasses import dataclass, replace

import jubilant

from soak.wanted import name
from support.service import APP, eventually


class Change:
    # Whether an address may be with nobody for a while.
    darkens = False

    def after(self, wanted):
        return wanted

    def begin(self, site):
        """Return why it was turned down, if it was. It is begun again once the faults lift."""

    def finish(self, site):
        pass


@dataclass(frozen=True)
class Nothing(Change):
    pass


@dataclass(frozen=True)
class Edit(Change):
    addresses: tuple[str, ...]

    def after(self, wanted):
        return replace(wanted, in_force=self.addresses, bad_list=False)

    def begin(self, site):
        site.edit(*self.addresses, settle=False)


@dataclass(frozen=True)
class UnreadableEdit(Change):
    addresses: tuple[str, ...]
    typo: str

    def after(self, wanted):
        return replace(wanted, bad_list=True)

    def begin(self, site):
        site.edit(*self.addresses, self.typo, settle=False)


@dataclass(frozen=True)
class MisfitEdit(UnreadableEdit):
    """The typo is an address that fits no unit: additions go ahead, and nothing is removed."""

    def after(self, wanted):
        in_force = tuple(dict.fromkeys((*wanted.in_force, *self.addresses)))
        return replace(wanted, in_force=in_force, bad_list=True)


@dataclass(frozen=True)
class EditBindOption(Change):
    allowed_nets: str

    def begin(self, site):
        site.juju.config(APP, {"allowed_nets": self.allowed_nets})


@dataclass(frozen=True)
class Action(Change):
    unit: int
    action: str

    @property
    def darkens(self):
        return self.action == "pause"

    def after(self, wanted):
        others = wanted.resting - {self.unit}
        return replace(wanted, resting=others if self.action == "resume" else others | {self.unit})

    def begin(self, site):
        try:
            site.juju.run(name(self.unit), self.action, wait=300)
        except jubilant.TaskError as error:
            return error.task.message or "failed"


@dataclass(frozen=True)
class AddUnit(Change):
    def after(self, wanted):
        new = wanted.next_unit
        return replace(wanted, units=(*wanted.units, new), next_unit=new + 1)

    def begin(self, site):
        site.juju.add_unit(APP)


@dataclass(frozen=True)
class RemoveUnit(Change):
    unit: int
    darkens = True

    def after(self, wanted):
        units = tuple(unit for unit in wanted.units if unit != self.unit)
        return replace(wanted, units=units, resting=wanted.resting - {self.unit})

    def begin(self, site):
        site.juju.remove_unit(name(self.unit))


@dataclass(frozen=True)
class ForceOutRunning(RemoveUnit):
    """The machine goes on answering for its addresses until it is switched off."""

    def begin(self, site):
        site.lab("hold", name(self.unit))  # or its agent would run its last hooks
        site.juju.remove_unit(name(self.unit), force=True)

    def finish(self, site):
        site.lab("power-off", name(self.unit))


@dataclass(frozen=True)
class ForceOutDead(RemoveUnit):
    """In netplan mode the machine then boots once more, with addresses that have moved."""

    def begin(self, site):
        site.lab("power-off", name(self.unit))
        site.juju.remove_unit(name(self.unit), force=True)

    def finish(self, site):
        if not site.hacluster:
            site.lab("power-on", name(self.unit))
            eventually(lambda: not _shares_an_address(site, name(self.unit)))
            site.lab("power-off", name(self.unit))


def _shares_an_address(site, unit):
    held = {other: host["readings"][0] for other, host in site.snapshot()["hosts"].items()}
    its_own = set(held.pop(unit))
    return any(its_own.intersection(addresses) for addresses in held.values())
