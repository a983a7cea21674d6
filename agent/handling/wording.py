"""Shelves, actions and what to look at first, in words."""

from collections.abc import Mapping, Sequence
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


def advice(alerts: Sequence[Mapping[str, Any]]) -> str:
    """For alerts that overlap. A false sensor upsets the events too, so it is looked at first."""
    alert = next((each for each in alerts if each["kind"] == "sensor"), alerts[0])
    found: Mapping[str, Any] = next(iter(alert["evidence"]), {})
    tag = next(iter(alert["tags"]), "the tag")
    if alert["kind"] == "source":
        return "Check the controller, its network and the config. What is not read is not watched."
    if alert["kind"] == "sensor":
        return (
            f"Compare {tag} with a local gauge. A failing or recalibrated instrument looks the "
            "same as a falsified one."
        )
    if "tag" in found:
        first = f"Compare {found['tag']} with a gauge, and check the setpoint of {found['event']}."
    elif "probability" in found and found["expected"]:
        due = " or ".join(found["expected"])
        first = f"Find out why {due} did not come, or who caused {found['event']}."
    elif "after" in found:
        first = f"Find out what holds {tag} up."
    else:
        first = (
            f"Find out who caused {found.get('event') or ' with '.join(found.get('state', [tag]))}."
        )
    return f"{first} Work by hand, maintenance and a new recipe look the same as an attack."
