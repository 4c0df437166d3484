"""Have the kernel drop the packets that a socket has no use for, with classic BPF."""

import socket
import struct
from array import array
from collections.abc import Sequence

# The operation; how many lines to skip if a test is true, and if it is false; the operand.
Instruction = tuple[int, int, int, int]

LOAD_BYTE, LOAD_HALF, LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x30, 0x28, 0x20, 0x15, 0x06
MULTIPLY, COPY_TO_X, ADD_X = 0x24, 0x07, 0x0C

_SO_ATTACH_FILTER = 26


def attach(wire: socket.socket, program: Sequence[Instruction]) -> None:
    """Replace the socket's program. It returns how many bytes of a packet to keep."""
    packed = array("B", b"".join(struct.pack("HBBI", *line) for line in program))
    pointer = struct.pack("HP", len(program), packed.buffer_info()[0])
    wire.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, pointer)
