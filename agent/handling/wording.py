"""Shelves and actions in words."""

from collections.abc import Mapping
from typing import Any


def scope(shelf: Mapping[str, Any]) -> str:
    kind = f"{shelf['kind']} " if shelf["kind"] else ""
    tag = f" of {shelf['tag']}" if shelf["tag"] else ""
    return f"{kind}alerts{tag}" + (f" in {shelf['area']}" if shelf["area"] else "")


def deed(action: Mapping[str, Any]) -> str:
    if action["action"] == "ack":
        outcome = f" as {action['outcome']}" if action["outcome"] else ""
        return f"acknowledged alert {action['alert']}{outcome}"
    if action["action"] == "shelve":
        return f"shelved {scope(action)} (shelf {action['shelf']})"
    return f"ended shelf {action['shelf']}, of {scope(action)}"
