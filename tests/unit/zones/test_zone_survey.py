"""How little named is asked, and what is concluded."""

import random

import pytest

from designate_bind.named.dns_client import Soa
from designate_bind.zones.listing import Zone
from designate_bind.zones.zone_survey import Survey
from designate_bind.zones.zone_sync import is_newer

ZONES = [Zone(f"z{n}.test", "") for n in range(10_000)]
HOUR, DAY = 3600, 86400


class Named:
    def __init__(self):
        random.seed(1)
        self.now = self.refreshed = self.queries = 0
        self.survey = Survey(self.ask)
        self.at(0)

    def ask(self, _):
        self.queries += 1
        left = self.refreshed + DAY - self.now
        return Soa(1, HOUR, DAY, left, "") if left > 0 else None

    def at(self, now):
        """Update the survey, and return how many queries that took."""
        self.now, self.queries = now, 0
        self.survey.update(ZONES, now)
        return self.queries


def test_healthy_zones_are_not_asked_for_again_until_they_would_be_overdue():
    named = Named()
    assert named.at(10) == named.at(2 * HOUR) == 20
    named.refreshed = 2 * HOUR
    assert named.at(3 * HOUR) > len(ZONES)
    assert (named.survey.stale(named.now), named.survey.unloaded()) == ({}, [])


def test_zones_go_stale_then_expire_and_then_recover_and_waiting_costs_little():
    named = Named()
    named.at(4 * HOUR)
    assert named.survey.stale(named.now) == dict.fromkeys(ZONES, DAY)
    assert named.at(5 * HOUR) == 40
    named.at(DAY + 1)
    assert named.survey.unloaded() == ZONES
    assert named.at(DAY + 10) == 40
    named.refreshed = DAY + 10
    named.at(DAY + 20)
    assert (named.survey.stale(named.now), named.survey.unloaded()) == ({}, [])


@pytest.mark.parametrize(
    ("serial", "than", "newer"), [(2, 1, True), (1, 1, False), (1, 2, False), (5, 2**32 - 5, True)]
)
def test_serials_wrap_around(serial, than, newer):
    assert is_newer(serial, than) == newer
