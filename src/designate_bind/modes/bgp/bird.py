"""Our own BIRD: its configuration, and what it says over its control socket."""

import re
import socket
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from designate_bind.modes.bgp.settings import Settings
from designate_bind.plan.model import Address, Session, ip
from designate_bind.system.commands import HostError, run

SERVICE = "designate-bind-bird.service"

_SOCKET = Path("/run/designate-bind-bird/control")
_BFD_PORT = 3784
# BIRD must listen somewhere. We only dial out, so port 179 stays free for the machine's own use.
_UNUSED_PORT = 17953


@dataclass(frozen=True)
class State:
    """A session, as BIRD sees it."""

    is_up: bool = False
    error: str = "no answer"
    has_bfd: bool = False
    # The IP versions that the router has agreed to.
    versions: tuple[int, ...] = ()
    is_disabled: bool = False


def render(settings: Settings, offered: Collection[Address], with_bfd: bool) -> str:
    """Return the configuration. It has no kernel protocol, so BIRD can change no route."""
    source = min(
        (ip(each.source) for each in settings.sessions), key=lambda a: a.version, default=1
    )
    lines = [f"router id {int(source) % 2**32 or 1};", "log stderr { warning, error, remote };"]
    lines.append("protocol device { }")
    if with_bfd:
        lines.append(
            'protocol bfd { accept direct; interface "*" { interval 100 ms; multiplier 3; }; }'
        )
    tags = "".join(
        f" bgp_{'large_' * (len(each) == 3)}community.add({each});"
        for each in settings.options.communities
    )
    for version, width in ((4, 32), (6, 128)):
        lines.append(f"protocol static anycast{version} {{ ipv{version};")
        ours = (address for address in sorted(offered) if ip(address).version == version)
        lines += [f"  route {address}/{width} blackhole {{{tags} }};" for address in ours]
        lines.append("}")
    for session in settings.sessions:
        lines += _protocol(session, settings, with_bfd)
    return "\n".join(lines) + "\n"


def _protocol(session: Session, settings: Settings, with_bfd: bool) -> list[str]:
    password = settings.options.password
    return [
        f"protocol bgp {_name(session.router)} {{",
        f"  local {session.source} port {_UNUSED_PORT} as {settings.options.asn}; strict bind;",
        f"  neighbor {session.router} as {session.router_asn}; direct;",
        f"  bfd {'on' if with_bfd else 'off'}; hold time 9;",
        "  graceful restart off; long lived graceful restart off;",  # or a dead unit's routes stay
        "  connect delay time 1; connect retry time 3; error wait time 1, 10;",
        *([f'  password "{password}";'] if password else []),
        # Both families, whatever is listed: to add one later would restart the session.
        *(
            f"  ipv{ip(hop).version} {{ import none; export all; next hop address {hop}; }};"
            for hop in filter(None, (session.source, session.other_source))
        ),
        "}",
    ]


def _name(router: Address) -> str:
    return "to_" + re.sub(r"\W", "_", router)


def ask(command: str) -> str:
    """Run a command. Raise OSError if BIRD does not reply, and HostError if it refuses."""
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(2)
        control.connect(str(_SOCKET))
        control.sendall(f"{command}\n".encode())
        reply = []
        with control.makefile(errors="replace") as lines:
            lines.readline()  # the greeting
            for line in lines:
                reply.append(line)
                if re.match(r"[89]\d{3} ", line):
                    raise HostError(f"BIRD refuses to {command}: {line[5:].strip()}")
                if re.match(r"\d{4} ", line):
                    return "".join(reply)
    raise ConnectionResetError


def states(routers: Collection[Address], with_bfd: bool) -> dict[Address, State]:
    protocols, bfd = ask("show protocols all"), ask("show bfd sessions") if with_bfd else ""
    blocks = {block.partition(" ")[0]: block for block in protocols.split("\n1002-")}
    found = {}
    for router in routers:
        block = blocks.get(_name(router), "")
        error = re.search(r"Last error: +(?:Socket: |(?:BGP )?Error: )?(.+)", block)
        channels = re.findall(r"Channel ipv([46])\s+State: +UP", block)
        found[router] = State(
            is_up=bool(re.search(r"BGP state: +Established", block)),
            error=error[1].strip() if error else State.error,
            has_bfd=bool(re.search(rf"\s{re.escape(router)} +\S+ +Up\s", bfd)),
            versions=tuple(map(int, channels)),
            is_disabled=bool(re.match(r"\S+ +BGP +\S+ +down\s", block)),
        )
    return found


def enable(router: Address) -> None:
    ask(f"enable {_name(router)}")


def is_bfd_port_free() -> bool:
    """Return whether no other program does BFD here. Ours would take its packets away."""
    sockets = run("ss", "-Huln", "--cgroup", f"sport = :{_BFD_PORT}").splitlines()
    return all(SERVICE in line for line in sockets)
