"""Find out which peers this unit hears over VRRP, and when it must keep away from addresses."""

import logging
import math
import socket
import time
from contextlib import suppress

from designate_bind.modes.keepalived import manager, neighbours, vrrp_files
from designate_bind.modes.keepalived.unit_settings import Link, Settings
from designate_bind.modes.keepalived.vrrp_socket import Advertisement, Greeting, Kind, VrrpSocket
from designate_bind.network import addresses, iproute
from designate_bind.plan.model import Address, Vrrp, ip
from designate_bind.system import files
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

# All in seconds.
_TICK, _SILENT, _BLOCKED, _PROBE_EVERY = 0.25, 5, 10, 2
# Others' VRRP usually advertises once a second, and must be known before router ids are chosen.
_LISTEN_FIRST, _FORGET_FOREIGN = 2.5, 60
_REMOVED_FOR, _BOOT = 3, 120
_MOST_FOREIGN = 255


class Hearing:
    """Runs in a thread of its own. The guard reads the three public attributes."""

    def __init__(self, earlier: Vrrp):
        self.findings = earlier
        # Until when a peer's word stands that this machine is no longer a unit.
        self.removed_until = -math.inf
        # Whether every address has been probed since the boot, or a hook has run.
        self.has_probed = vrrp_files.ELIGIBLE.exists()

        self._settings, self._stamp = Settings(), None
        self._sockets: dict[tuple[str, Address], VrrpSocket] = {}
        self._began = now = time.monotonic()
        self._next_probe = now
        # When each was last so. A restart must neither raise an alarm nor hide one.
        self._heard = dict.fromkeys(earlier.heard, now)
        self._foreign = {address: (n, now) for address, n in earlier.foreign.items()}
        self._advertised: dict[Address, float] = {}
        # Since when each unheard peer's machine has been there.
        self._present = dict.fromkeys(earlier.blocked, now - _BLOCKED)
        # The addresses that a probe has found on a stranger, and what keepalived was last told.
        self._refused: set[Address] = set()
        self._kept_away: dict[Address, bool] = {}
        self._kept_away_for = ()

    def run_forever(self) -> None:
        while True:
            self._tick()
            time.sleep(_TICK)

    def _tick(self) -> None:
        if (stamp := files.stamp(vrrp_files.SETTINGS)) != self._stamp:
            self._settings, self._stamp = manager.settings(), stamp
        self._exchange()
        now = time.monotonic()
        heard = {peer for peer, at in self._heard.items() if now - at < _SILENT}
        heard &= self._settings.peers
        if now >= self._next_probe:
            self._next_probe = now + _PROBE_EVERY
            self._probe_peers(self._settings.peers - heard)
            self._probe_addresses()
        self._keep_away()
        if now - self._began > _LISTEN_FIRST:
            blocked = {peer for peer, since in self._present.items() if now - since >= _BLOCKED}
            self._foreign = {
                address: (router_id, at)
                for address, (router_id, at) in sorted(self._foreign.items())
                if now - at < _FORGET_FOREIGN and address not in self._settings.service_ips
            }
            foreign = {address: router_id for address, (router_id, _) in self._foreign.items()}
            self.findings = Vrrp(tuple(sorted(heard)), tuple(sorted(blocked - heard)), foreign)

    def _exchange(self) -> None:
        """Read what has come on each link, reply, and greet the peers."""
        links = {(link.interface, link.source): link for link in self._settings.links.values()}
        for key in self._sockets.keys() - links.keys():
            self._sockets.pop(key).close()
        for key, link in links.items():
            with suppress(OSError):  # the interface is not there
                index = socket.if_nametoindex(link.interface)
                if key not in self._sockets or self._sockets[key].index != index:
                    self._sockets[key] = VrrpSocket(*key)
                    _shorten_queue(link)
                self._exchange_on(self._sockets[key], link)

    def _exchange_on(self, vrrp: VrrpSocket, link: Link) -> None:
        now, revision = time.monotonic(), self._settings.revision
        for packet in vrrp.receive():
            is_peer = packet.source in self._settings.peers
            if isinstance(packet, Advertisement):
                self._note(packet, is_peer, now)
            elif packet.kind == Kind.HELLO:
                vrrp.greet(packet.source, Kind.PEER if is_peer else Kind.NOT_A_PEER, revision)
            elif is_peer:
                self._note_reply(packet, now)
        for peer in link.peers:
            vrrp.greet(peer, Kind.HELLO, revision)
        # Only the probes after a boot ask who advertises a service IP.
        vrrp.ignore(self._settings.service_ips if vrrp_files.ELIGIBLE.exists() else ())

    def _note(self, packet: Advertisement, is_peer: bool, now: float) -> None:
        if packet.address in self._settings.service_ips:
            if is_peer:
                self._advertised[packet.address] = now
        elif packet.address in self._foreign or len(self._foreign) < _MOST_FOREIGN:
            self._foreign[packet.address] = (packet.router_id, now)

    def _note_reply(self, reply: Greeting, now: float) -> None:
        self._heard[reply.source] = now
        if reply.kind == Kind.NOT_A_PEER and reply.revision > self._settings.revision:
            self.removed_until = now + _REMOVED_FOR

    def _probe_peers(self, unheard: set[Address]) -> None:
        """Tell a peer that is blocked from one that is down."""
        links = self._settings.links.values()
        asked = {peer: link.interface for link in links for peer in unheard & set(link.peers)}
        present, now = [], time.monotonic()
        with suppress(HostError):  # this machine's link is down
            present = [peer for peer, macs in addresses.probe(asked).items() if macs]
        self._present = {peer: self._present.get(peer, now) for peer in present}

    def _probe_addresses(self) -> None:
        """After a boot, keep away from an address whose holder does not advertise it to us.

        The settings may be out of date: the unit may have been removed, or the mode changed.
        """
        if vrrp_files.ELIGIBLE.exists():
            self.has_probed, self._refused = True, set()
            return
        links, began = self._settings.links.values(), time.monotonic()
        up = iproute.locate(iproute.interfaces())
        asked = {address: link.interface for link in links for address in link.instances}
        try:
            answers = addresses.probe(asked)
        except HostError:
            return  # the link is not up yet
        self._exchange()
        taken = {a for a, macs in answers.items() if macs}
        taken = {a for a in taken if self._advertised.get(a, -math.inf) < began - 1}
        for address in sorted(taken - self._refused):
            mac = min(answers[address])
            logger.info("Refused %s: %s has it, and is not a known peer", address, mac)
        self._refused = taken
        self._keep_away()  # before the guard can find this unit fit
        self.has_probed |= any(link.source in up for link in links)
        if began - self._began > _BOOT:
            self._next_probe += 10 * _PROBE_EVERY

    def _keep_away(self) -> None:
        """Keep keepalived from the refused addresses, and from a link that lacks our own address.

        Without that address it hears no peer. After a link flap it does not notice the lack.
        """
        links = self._settings.links.values()
        deaf = {link.source for link in links if not _is_up(link.source)}
        if (facts := (self._stamp, deaf, self._refused)) == self._kept_away_for:
            return
        wanted = {}
        for link in links:
            is_deaf = link.source in deaf
            wanted |= {address: is_deaf or address in self._refused for address in link.instances}
            if is_deaf and not all(map(self._kept_away.get, link.instances)):
                logger.info("Taking no address on %s without %s", link.interface, link.source)
        for address, is_kept_away in wanted.items() - self._kept_away.items():
            files.write(vrrp_files.taken(address), f"{is_kept_away:d}")
        self._kept_away, self._kept_away_for = wanted, facts


def _is_up(address: Address) -> bool:
    """Return whether this machine can send from the address. Asking `ip` would cost too much."""
    family = socket.AF_INET if ip(address).version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as trial:
        trial.bind((address, 0))
        trial.connect((address, 53))  # with ip_nonlocal_bind, only this fails
        return True
    return False


def _shorten_queue(link: Link) -> None:
    try:
        neighbours.shorten_queue(ip(link.source).version, link.interface)
    except HostError as error:  # with few addresses, VRRP works all the same
        logger.error("%s", error)
