"""systemd's notification protocol: one datagram to the socket that it names."""

import contextlib
import os
import socket


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # the children must not speak for the service
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6
        self._next_ping = 0.0

    def notify(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(BlockingIOError):
                sender.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)

    def alive(self, now: float) -> None:
        """Feed the watchdog. Call it only while the work is really getting done."""
        if self._interval_s and now >= self._next_ping:
            self._next_ping = now + self._interval_s
            self.notify("WATCHDOG=1")
