"""Who a neighbour advertisement says has an address."""

import pytest

from designate_bind.network.arp_ndp import advertised

TARGET, SENDER, GIVEN = bytes(range(16)), b"sender", b"option"
HEAD = bytes([136]) + bytes(7) + TARGET


@pytest.mark.parametrize(
    ("options", "mac"),
    [
        (b"\2\1" + GIVEN, GIVEN),
        (b"\16\1nonce!\2\1" + GIVEN, GIVEN),
        (b"", SENDER),
        (b"\16\0nonce!", SENDER),
    ],
)
def test_with_no_link_layer_option_the_frames_source_is_the_holder(options, mac):
    assert advertised(HEAD + options, SENDER) == (TARGET, mac)
