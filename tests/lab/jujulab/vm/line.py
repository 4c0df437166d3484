"""Calls in both directions over a serial line. The controller and the guest both use this file.

The line is no network interface, so the charm cannot see it, and it works when no link does.
"""

import contextlib
import itertools
import marshal
import threading
from concurrent.futures import Future


class Line:
    def __init__(self, reader, writer, handlers):
        self._reader, self._writer, self._handlers = reader, writer, handlers
        self._sending = threading.Lock()
        self._numbers = itertools.count()
        self._waiting = {}
        self._closed = False

    def call(self, name, *args):
        """Call a handler at the other end. Return a future, which fails with an OSError."""
        number, future = next(self._numbers), Future()
        self._waiting[number] = future
        self._send(number, name, args)
        if self._closed:
            self._fail_all()
        return future

    def serve(self):
        """Answer calls and take replies until the line closes."""
        with contextlib.suppress(OSError, EOFError):
            while size := int.from_bytes(self._reader.read(4), "big"):
                number, name, value = marshal.loads(self._reader.read(size))
                if name == "result":
                    self._waiting.pop(number).set_result(value)
                elif name == "error":
                    self._waiting.pop(number).set_exception(OSError(value))
                else:
                    call = (number, self._handlers[name], value)
                    threading.Thread(target=self._answer, args=call, daemon=True).start()
        self._closed = True
        self._fail_all()

    def _answer(self, number, handler, args):
        try:
            self._send(number, "result", handler(*args))
        except Exception as error:
            self._send(number, "error", str(error))

    def _send(self, *message):
        data = marshal.dumps(message, 4)
        with self._sending, contextlib.suppress(OSError):  # `serve` finds that the line is closed.
            self._writer.write(len(data).to_bytes(4, "big") + data)
            self._writer.flush()

    def _fail_all(self):
        with contextlib.suppress(KeyError):
            while True:
                self._waiting.popitem()[1].set_exception(ConnectionError("the machine is off"))
