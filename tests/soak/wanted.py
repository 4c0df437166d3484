"""What the operator has asked for so far. It is worked out from the steps, never read back."""

from dataclasses import dataclass

from support.service import APP

FIRST_ZONES = ("z0.test", "z1.test", "z2.test")


def name(number):
    return f"{APP}/{number}"


def in_mode(address, mode):
    """Return an address of the units' subnet, or for bgp mode its twin outside."""
    routed = address.replace("192.0.2.", "203.0.113.").replace("db8::", "db8:53::")
    return routed if mode == "bgp" else address


@dataclass(frozen=True)
class Wanted:
    mode: str
    units: tuple[int, ...] = (0, 1, 2)
    next_unit: int = 3
    in_force: tuple[str, ...] = ("192.0.2.10", "192.0.2.20", "192.0.2.30")
    # Drained or paused.
    resting: frozenset[int] = frozenset()
    # Whether service-ips has a value that the units must block on.
    bad_list: bool = False

    @classmethod
    def at_first(cls, mode):
        return cls(mode, in_force=tuple(in_mode(address, mode) for address in cls.in_force))

    @property
    def hacluster(self):
        return self.mode == "hacluster"

    @property
    def fails_over(self):
        return self.mode != "netplan"

    @property
    def working(self):
        return [unit for unit in self.units if unit not in self.resting]
