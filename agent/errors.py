from collections.abc import Iterable


class UserError(Exception):
    """A mistake that the user can mend. Its text is all that they see."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def printable(text: str) -> str:
    """Text from outside, fit for one line of a log, a terminal or the database."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Iterable[str], most: int = 5) -> str:
    """Join names for a message, counting those past the first few."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
