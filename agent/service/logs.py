import logging
import os
import sys

import structlog


def configure_logs(level: int = logging.INFO) -> None:
    """One line a message on standard error. The journal adds its own time."""
    in_journal = "JOURNAL_STREAM" in os.environ
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            *([] if in_journal else [structlog.processors.TimeStamper("iso")]),
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), sort_keys=False, pad_event_to=0
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # The protocol libraries log every retry. The agent says once what failed, and when it is over.
    for library in ("pymodbus", "asyncua"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
