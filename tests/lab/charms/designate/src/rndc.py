"""Many rndc commands over one connection, signed with hmac-md5."""

import base64
import hmac
import random
import socket
import struct
import time

BYTES, TABLE = 1, 2


def _pack(table):
    packed = b""
    for key, value in table.items():
        kind, body = (TABLE, _pack(value)) if isinstance(value, dict) else (BYTES, value.encode())
        packed += bytes([len(key)]) + key.encode() + struct.pack("!BI", kind, len(body)) + body
    return packed


def _unpack(data):
    table = {}
    while data:
        end = 1 + data[0]
        kind, size = struct.unpack_from("!BI", data, end)
        body = data[end + 5 : end + 5 + size]
        table[data[1:end].decode()] = _unpack(body) if kind == TABLE else body.decode("latin-1")
        data = data[end + 5 + size :]
    return table


class Connection:
    def __init__(self, host, secret):
        self.host, self.secret = host, base64.b64decode(secret)
        self.socket = socket.create_connection((host, 953), timeout=60)
        self.replies = self.socket.makefile("rb")
        self.serial = random.getrandbits(30)
        self.session = {}
        self.session = {"_nonce": self._exchange("null")["_ctrl"]["_nonce"]}

    def close(self):
        self.replies.close()
        self.socket.close()

    def _exchange(self, command):
        self.serial += 1
        now = int(time.time())
        control = {"_ser": str(self.serial), "_tim": str(now), "_exp": str(now + 60)}
        body = _pack({"_ctrl": control | self.session, "_data": {"type": command}})
        digest = base64.b64encode(hmac.digest(self.secret, body, "md5")).decode().rstrip("=")
        message = _pack({"_auth": {"hmd5": digest}}) + body
        self.socket.sendall(struct.pack("!II", len(message) + 4, 1) + message)
        header = self.replies.read(8)
        if len(header) < 8:
            raise ConnectionError(f"{self.host} closed the rndc connection")
        return _unpack(self.replies.read(struct.unpack("!II", header)[0] - 4))

    def call(self, command):
        """Run a command, and return its error if it has one."""
        return self._exchange(command)["_data"].get("err")
