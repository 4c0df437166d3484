"""Compare the machine with its baseline. Each function returns what has changed, for the log."""

import time

from designate_bind.agent import baseline, install
from designate_bind.agent.baseline import Baseline
from designate_bind.health import findings
from designate_bind.modes import managers
from designate_bind.modes.base import fingerprint
from designate_bind.named import liveness
from designate_bind.network import addresses, notices
from designate_bind.plan.model import Unit
from designate_bind.system import juju_exec


def anywhere(last: Baseline) -> str | None:
    checks = (in_tasks, in_network, in_dns, in_failover, in_files, in_programs)
    return next(filter(None, (check(last) for check in checks)), None)


def in_programs(last: Baseline) -> str | None:
    stopped = [] if last.failed else install.stopped()
    return f"{stopped[0]} has stopped" if stopped else None


def in_tasks(last: Baseline) -> str | None:
    if findings.fingerprint() != last.findings:
        return "the check of peers and zones has a new result"
    return "a planned check is due" if last.due is not None and last.due <= time.time() else None


def in_network(last: Baseline) -> str | None:
    now = baseline.network()
    before, after = set(last.network.addresses), set(now.addresses)
    changes = [f"{address} has come up" for address in sorted(after - before)]
    changes += [f"{address} has gone" for address in sorted(before - after)]
    if now.settings != last.network.settings:
        changes.append("a route or a network setting has changed")
    return ", ".join(changes) or None


def in_dns(last: Baseline) -> str | None:
    answers = (last.named_answers and liveness.named_answers_at_once()) or liveness.named_answers()
    if answers != last.named_answers:
        return "named answers again" if answers else "named has stopped answering"
    serves = set(liveness.answering(addresses.held()) if answers else ())
    changed = sorted(serves.symmetric_difference(last.serves))
    return ", ".join(f"{a} {'answers' if a in serves else 'is silent'}" for a in changed) or None


def in_failover(last: Baseline) -> str | None:
    now = managers.BY_MODE[last.mode].observe(Unit(juju_exec.unit_name()))
    is_same = fingerprint(now) == last.failover
    return None if is_same else "the failover manager has changed something"


def in_files(last: Baseline) -> str | None:
    return None if baseline.file_stamps() == last.files else "a watched file has changed"


def in_conflicts(last: Baseline) -> str | None:
    claims = {a: claim for a, claim in notices.conflicts().items() if a in last.conflicts}
    freed = claims.keys() - addresses.find_conflicts(claims).keys()
    return f"another host has freed {', '.join(sorted(freed))}" if freed else None
