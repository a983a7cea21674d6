import logging
import os
import sys
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

import structlog
from structlog.typing import EventDict, WrappedLogger

REPEATS_SHOWN, QUIET_SECONDS, LINES_REMEMBERED = 3, 3600, 1000
_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}


@dataclass
class _Seen:
    since: float
    count: int = 0


class WithoutRepeats:
    """A link that flaps for months must not fill the journal, or wear the flash."""

    def __init__(self) -> None:
        self._seen: OrderedDict[str, _Seen] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, _: WrappedLogger, level: str, event: EventDict) -> EventDict:
        line, moment = repr(event), time.monotonic()
        with self._lock:
            seen = self._seen.setdefault(line, _Seen(moment))
            self._seen.move_to_end(line)
            if len(self._seen) > LINES_REMEMBERED:
                self._seen.popitem(last=False)
            if moment - seen.since > QUIET_SECONDS:
                if seen.count > REPEATS_SHOWN:
                    event["left_out_before"] = seen.count - REPEATS_SHOWN
                seen.since, seen.count = moment, 0
            seen.count += 1
            if seen.count > REPEATS_SHOWN:
                raise structlog.DropEvent
            if seen.count == REPEATS_SHOWN:
                event["repeats"] = "left out for up to an hour"
        return event


def configure_logs(level: int = logging.INFO) -> None:
    """One line a message on standard error. The journal adds its own time, and takes a priority."""
    render = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), sort_keys=False, pad_event_to=0
    )

    def for_journal(logger: WrappedLogger, level: str, event: EventDict) -> str:
        return f"<{_PRIORITIES[level]}>{render(logger, level, event)}"

    for_terminal = (structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"))
    structlog.configure(
        processors=[
            WithoutRepeats(),
            *([for_journal] if _in_journal() else [*for_terminal, render]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda: _Stderr(sys.stderr),
    )
    # The protocol libraries log every retry. The agent says once what failed, and when it is over.
    for library in ("pymodbus", "asyncua"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


class _Stderr(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError):  # a log on a full disk is no reason to stop
            super().msg(message)

    debug = info = warning = error = critical = msg


def _in_journal() -> bool:
    """The variable is inherited, also by programs whose output goes elsewhere."""
    if not (stream := os.environ.get("JOURNAL_STREAM")):
        return False
    own = os.fstat(2)
    return stream == f"{own.st_dev}:{own.st_ino}"
