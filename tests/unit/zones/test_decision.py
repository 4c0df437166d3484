"""The pure decisions, by cases and against a model of Designate and three units."""

import random

import pytest

from designate_bind.zones import decision
from designate_bind.zones.agenda import Agenda
from designate_bind.zones.decision import Answer, Survey, Terms, Verb
from designate_bind.zones.zone import Inventory, Zone, is_newer

MDNS, NOW = ("192.0.2.7", 5354), 10_000
SILENT, DENIED = "silent", None


def zone(name="a", serial=5, number=1):
    config = f'{{ type slave; masters {{ 192.0.2.7 port 5354; }}; file "slave.{name}.{number}"; }}'
    return Zone(name, config, serial)


def unit(*zones, deleted=(), at=NOW):
    others = [zone(name) for name in ("x", "y", "z")]
    return Inventory({z.name: z for z in (*zones, *others)}, {z.file: at for z in deleted})


def verb(here, peer, says, others=5, terms=Terms(), **more):  # noqa: B008
    answers = {name: Answer(MDNS, others) for name in "xyz"} | {"a": Answer(MDNS, says)}
    answers = {} if says == SILENT else answers
    survey = Survey(here=here, peers={"p": peer}, answers=answers, sample="xyz", now=NOW, **more)
    step = decision.decide(["a"], survey, terms).get("a")
    return step and step.verb


GONE = unit(deleted=[zone()])


@pytest.mark.parametrize(
    ("here", "peer", "says", "expected"),
    [
        (unit(zone()), unit(zone()), 5, None),
        (unit(), unit(zone()), 5, Verb.COPY),
        (unit(), unit(zone()), 6, Verb.ADD),
        (unit(zone()), unit(zone(serial=6)), 6, Verb.REFRESH),
        (unit(zone()), unit(zone()), 4, Verb.RETRANSFER),
        (unit(zone()), unit(zone(number=2), deleted=[zone()]), 5, Verb.COPY),
        (unit(zone(number=2), deleted=[zone()]), unit(zone()), 5, None),
        (unit(zone()), unit(zone(number=2)), 5, Verb.RETRANSFER),
        (unit(zone()), GONE, 5, Verb.WAIT),
        (GONE, unit(zone()), 5, Verb.WAIT),
        (unit(deleted=[zone()], at=NOW - 30), unit(zone()), 5, Verb.COPY),
        (unit(zone()), GONE, DENIED, Verb.REMOVE),
        (unit(zone()), unit(zone()), DENIED, Verb.REMOVE),
        (unit(), unit(zone()), DENIED, None),
        (unit(zone()), unit(), SILENT, None),
        (unit(zone()), GONE, SILENT, Verb.DISPUTED),
        (unit(), unit(zone()), SILENT, Verb.COPY),
        (unit(deleted=[zone()], at=0), unit(zone()), SILENT, Verb.WAIT),
        (unit(zone()), unit(zone(serial=6)), SILENT, Verb.COPY),
        (unit(zone()), unit(zone(serial=4)), SILENT, None),
        (unit(zone()), unit(zone(serial=4, number=2), deleted=[zone()]), SILENT, Verb.COPY),
        (unit(zone(serial=None)), unit(zone()), SILENT, Verb.COPY),
        (unit(zone(serial=None)), unit(zone(serial=None)), SILENT, Verb.EXPIRED),
    ],
)
def test_each_case(here, peer, says, expected):
    assert verb(here, peer, says) == expected


def test_a_peers_copy_replaces_a_served_zone_only_once_named_has_had_its_chance():
    case = (unit(zone()), unit(zone(serial=6)), 6)
    assert verb(*case, waited={"a": 5}) == verb(*case, terms=Terms(is_idle=True)) == Verb.COPY


def test_a_deletion_that_a_silent_peer_may_hold_up_gets_longer():
    here = unit(deleted=[zone()], at=NOW - 599)
    assert verb(here, unit(zone()), 5, has_silent_peer=True) == Verb.WAIT


@pytest.mark.parametrize("peer", [unit(zone()), GONE])
def test_a_denial_of_every_zone_removes_nothing_even_on_request(peer):
    asked = Terms(is_asked=True, may_prune=True)
    assert verb(unit(zone()), peer, DENIED, DENIED, asked) in (Verb.REFUSED, Verb.DISPUTED)


def test_the_last_zone_goes_if_a_peer_was_told_to_delete_it():
    here, peer = Inventory({"a": zone()}), Inventory({}, {zone().file: NOW})
    survey = Survey(here=here, peers={"p": peer}, answers={"a": Answer(MDNS, None)})
    assert decision.decide(["a"], survey, Terms())["a"].verb == Verb.REMOVE


@pytest.mark.parametrize(("denied", "expected"), [(2, Verb.REMOVE), (15, Verb.UNCONFIRMED)])
def test_a_sample_tells_one_denial_from_many(denied, expected):
    here = Inventory({f"z{n}": zone(f"z{n}") for n in range(10_000)})
    answers = {f"z{n}": Answer(MDNS, None if n <= denied else 5) for n in range(31)}
    survey = Survey(here=here, peers={}, answers=answers, sample=list(answers)[1:])
    assert decision.decide(["z0"], survey, Terms())["z0"].verb == expected
    assert decision.decide(["z0"], survey, Terms(may_prune=True))["z0"].verb == Verb.REMOVE


def test_an_operators_own_zone_is_never_removed_or_overwritten_unasked():
    own = Zone("a", "{ type secondary; primaries { 192.0.2.7 port 5354; }; }", 5)
    assert verb(unit(own), unit(), DENIED) == Verb.UNCONFIRMED
    edited = Zone("a", '{ type primary; file "a"; }', 5)
    assert verb(unit(edited), unit(edited._replace(serial=6)), SILENT) is None


def test_serials_wrap_around():
    assert is_newer(1, 2**32 - 1) and not is_newer(2**32 - 1, 1) and not is_newer(7, 7)


class Unit:
    def __init__(self):
        self.zones, self.deleted, self.is_up = {}, {}, True
        self.agenda, self.questions = Agenda(), 0

    @property
    def inventory(self):
        return Inventory(dict(self.zones), dict(self.deleted))

    def put(self, new, now):
        if (old := self.zones.get(new.name)) and old.file != new.file:
            self.deleted[old.file] = now
        self.zones[new.name] = new
        self.deleted.pop(new.file, None)

    def drop(self, name, now):
        if old := self.zones.pop(name, None):
            self.deleted[old.file] = now


class World:
    """Designate tells some of the units that are up. It answers for a zone while it deletes it."""

    def __init__(self, seed):
        self.random, self.now, self.voice = random.Random(seed), 0, "true"
        self.truth, self.deleting, self.made = {}, {}, 0
        self.units = [Unit() for _ in range(3)]
        for number in range(40):  # no change touches these
            self.truth[f"k{number}"] = zone(f"k{number}")
            for each in self.units:
                each.put(zone(f"k{number}"), 0)

    def change(self):
        up, name = [each for each in self.units if each.is_up], f"z{self.random.randrange(6)}"
        if not up or name in self.deleting:
            return
        told, old = self.random.sample(up, self.random.randint(1, len(up))), self.truth.get(name)
        if old and self.random.random() < 0.4:
            self.deleting[name] = self.now + self.random.randint(1, 20)
            for each in told:
                each.drop(name, self.now)
            return
        self.made += 1
        new = (
            old._replace(serial=old.serial + 1)
            if old
            else zone(name, self.random.randint(1, 3), self.made)
        )
        self.truth[name] = new
        for each in told:
            if old or name not in each.zones:  # named refuses to add a name twice
                each.put(new, self.now)

    def answer(self, name):
        has_it = self.voice == "true" and name in self.truth
        return Answer(MDNS, self.truth[name].serial if has_it else None)

    def tick(self):
        self.now += 1
        for name in [name for name, end in self.deleting.items() if end <= self.now]:
            del self.truth[name], self.deleting[name]
        for each in self.units:
            if each.is_up:
                self.round(each)

    def round(self, me):
        peers = {n: u.inventory for n, u in enumerate(self.units) if u is not me and u.is_up}
        everyone = (me.inventory, *peers.values())

        def copies(name):
            return tuple(each.zones.get(name) for each in everyone)

        doubted = decision.differences(everyone[0], peers.values()) | me.agenda.unresolved()
        me.agenda.doubt({name: copies(name) for name in sorted(doubted)}, self.now)
        names = [
            *me.agenda.take_doubted(self.now, False)[0],
            *me.agenda.take_unchecked(20, me.zones),
        ]
        answers = {} if self.voice == SILENT else {name: self.answer(name) for name in names}
        has_denial = any(answer.serial is None for answer in answers.values())
        sample = self.random.sample(sorted(me.zones), 30) if has_denial else []
        me.questions += len(names) + len(sample)
        survey = Survey(
            here=everyone[0],
            peers=peers,
            has_silent_peer=len(peers) < 2,
            answers=answers | {name: self.answer(name) for name in sample},
            sample=sample,
            waited=me.agenda.waited(self.now),
            now=self.now,
        )
        steps = decision.decide(names, survey, Terms())
        for name in names:
            if step := steps.get(name):
                self.carry_out(me, step)
            me.agenda.record(name, copies(name), step, "", self.now)

    def carry_out(self, me, step):
        name = step.zone.name
        true = self.truth.get(name) if self.voice == "true" else None
        if step.verb is Verb.REMOVE:
            assert self.voice == "true" and name not in self.truth, "removed with no evidence"
            me.drop(name, self.now)
        elif step.verb in (Verb.COPY, Verb.ADD):
            assert true or step.zone.file not in me.deleted, "a deleted zone has come back"
            me.put(step.zone, self.now)
        if true and step.verb in (Verb.ADD, Verb.REFRESH, Verb.RETRANSFER):
            me.put(me.zones[name]._replace(serial=true.serial), self.now)


@pytest.mark.parametrize("seed", range(40))
def test_every_unit_ends_with_designates_zones_and_then_asks_little(seed):
    world = World(seed)
    for _ in range(150):
        chance = world.random.random()
        if chance < 0.4:
            world.change()
        elif chance < 0.5:
            each = world.random.choice(world.units)
            each.is_up = not each.is_up
        elif chance < 0.55:
            world.voice = world.random.choice(["true", "true", SILENT, "refuses all"])
        world.tick()

    world.voice = "true"
    for each in world.units:
        each.is_up = True
    truth = None
    while truth != [{n: z.serial for n, z in each.zones.items()} for each in world.units]:
        assert world.now < 150 + decision.DELETION_ENDS + 200
        world.tick()
        truth = (
            [{name: each.serial for name, each in world.truth.items()}] * 3
            if not world.deleting
            else None
        )

    for _ in range(120):
        world.tick()
    asked = [each.questions for each in world.units]
    for _ in range(60):
        world.tick()
    assert all(
        each.questions - before < 60 for each, before in zip(world.units, asked, strict=True)
    )
    assert [each.agenda.health({}, world.now).counts for each in world.units] == [{}] * 3
