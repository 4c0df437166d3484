"""Asking a primary that is silent for a while."""

import dns.message
import dns.rcode
import pytest

from designate_bind.zones import primaries
from designate_bind.zones.zone import Zone

ZONE = Zone("a.test", "{ type slave; masters { 192.0.2.7 port 5354; }; }")


@pytest.mark.parametrize(("silence", "was_away"), [(20, False), (70, True)])
def test_a_silent_server_is_seldom_asked_and_only_a_long_silence_counts(
    monkeypatch, silence, was_away
):
    refusal = dns.message.make_response(dns.message.make_query("a.test", "SOA"))
    refusal.set_rcode(dns.rcode.REFUSED)
    now, asked, servers = 0, [], primaries.Primaries()
    monkeypatch.setattr(primaries.time, "monotonic", lambda: now)
    monkeypatch.setattr(
        primaries, "_ask", lambda *_: asked.append(now) if now < silence else refusal
    )
    while (answer := servers.ask(ZONE)) is None:
        now += 1
    assert answer.serial is None and asked == list(range(0, silence, 10))
    assert servers.take_return() == was_away and not servers.take_return()
