"""The steps of a rotation of the keys."""

import random

from designate_bind.named import rotation
from designate_bind.named.rotation import Keys, RotationNotes
from designate_bind.plan.model import Report


def accepted(keys):
    return {
        keys.rndc,
        keys.other_rndc,
        *zip(keys.peers_key_names, (keys.peers, keys.other_peers), strict=True),
    }


def test_each_unit_takes_every_key_in_use_whatever_the_order_of_hooks():
    chance, keys, progress = random.Random(1), Keys("r", "p"), RotationNotes()
    loaded = dict.fromkeys(("a/0", "a/1", "a/2"), keys)
    for now in range(1, 5000):
        loaded[chance.choice(sorted(loaded))] = keys
        reports = {unit: Report(keys_step=own.step) for unit, own in loaded.items()}
        lagging = rotation.lagging(keys, reports, ())
        if chance.random() < 0.1:
            progress = RotationNotes()  # the notes are lost
        if not keys.is_rotating and not lagging:
            keys = rotation.begin(keys, f"r{now}", f"p{now}")
        else:
            keys, progress = rotation.advance(keys, progress, not lagging, False, now)
        for signer in loaded.values():
            used = {signer.rndc, (signer.peers_key_names[0], signer.peers)}
            assert all(used <= accepted(checker) for checker in loaded.values())
    assert keys.step > 300


def test_the_old_key_goes_only_when_designate_has_had_the_whole_grace():
    keys, progress = Keys("new", "new", "old", "old", step=2), RotationNotes(2, grace=100)
    for now, may_go_on in ((1000, True), (1099, True), (1100, False), (1101, True), (1200, True)):
        keys, progress = rotation.advance(keys, progress, may_go_on, True, now)
        assert keys.other_rndc == "old"
    assert rotation.advance(keys, progress, True, True, 1201)[0] == Keys("new", "new", step=3)


def test_a_secret_from_before_rotations_keeps_the_peers_key_name():
    assert Keys("r", "p").peers_key_names[0] == "designate-bind-peers"
