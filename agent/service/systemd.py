"""The notification protocol of systemd. Without systemd, it does nothing."""

import os
import socket
from contextlib import suppress

from agent.errors import printable


def is_listening() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(**assignments: object) -> None:
    if is_listening():
        address = os.environ["NOTIFY_SOCKET"]
        text = "\n".join(f"{key}={printable(str(v))[:500]}" for key, v in assignments.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            target = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(text.encode(), socket.MSG_DONTWAIT, target)
