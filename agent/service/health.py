"""Source alerts: a monitor that cannot see must say so."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from agent.config.sources import SourceConfig
from agent.detection.alerts import Alert, Episodes
from agent.detection.verdicts import Calm, Finding, Kind
from agent.errors import listing
from agent.service.clock import Moment
from agent.sources.source import FRESH_INTERVALS, Reading
from agent.store.shelves import TAGS_OF
from agent.times import SECOND, format_duration

ALERT_AFTER_POLLS = 2
CLEAR_AFTER_POLLS = 3
LEAST_SILENCE = 3 * SECOND  # one lost frame costs a timeout, which is no news
POLLS_JUDGED, OVERRUNS_TO_ALERT, OVERRUNS_TO_CLEAR = 10, 5, 2
OVERRUNNING, STALE, UNREADABLE, DOWN = range(1, 5)  # the worst gives an alert its words


class Health:
    """One alert for a source that is down, stale or overrunning, and one for its bad tags, which
    may stand for weeks and must not hide the other."""

    def __init__(self, config: SourceConfig, area: str | None) -> None:
        self._config = config
        self._tags = tuple(tag.name for tag in config.tags)
        self._blind, self._bad_tags = (
            Episodes(Kind.SOURCE, origin, area, ALERT_AFTER_POLLS, CLEAR_AFTER_POLLS)
            for origin in (config.name, TAGS_OF + config.name)
        )
        self._overran: deque[bool] = deque(maxlen=POLLS_JUDGED)
        self._began = 0
        self._cause, self._causes = "", 0
        self._last_seen: Reading | None = None
        self._is_out_of_sight = False
        self._changes: list[str] = []  # of states, while the source was out of sight
        self.polls = self.skipped = self.bad_tags = 0

    @property
    def open_alerts(self) -> list[Alert]:
        return [episodes.open for episodes in (self._blind, self._bad_tags) if episodes.open]

    def resume(self, alerts: Sequence[Alert]) -> None:
        own = {alert.origin: alert for alert in alerts if alert.kind is Kind.SOURCE}
        self._blind.resume(own.get(self._config.name))
        self._bad_tags.resume(own.get(TAGS_OF + self._config.name))
        if self._blind.open:
            self._causes = int(self._blind.open.findings[0].strength)

    def poll_began(self, moment: Moment) -> None:
        self.polls += 1
        self._overran.append(False)
        self._began = moment.steady

    def poll_skipped(self, moment: Moment) -> Iterator[Alert]:
        self._overran[-1] = True
        self.skipped += 1
        if moment.steady - self._began > max(
            FRESH_INTERVALS * self._config.interval, LEAST_SILENCE
        ):
            finding = self._finding(STALE, "is not answering", "its values are stale")
            yield from self._step_out_of_sight(moment, finding)

    def poll_failed(self, moment: Moment, cause: str) -> Iterator[Alert]:
        self._overran[-1] = False
        # The newest cause outweighs the others, so that the alert says what to mend now.
        self._causes += cause != self._cause
        self._cause = cause
        finding = self._finding(DOWN + self._causes, "cannot be read", cause)
        yield from self._step_out_of_sight(moment, finding)

    def poll_ended(self, moment: Moment, reading: Reading) -> Iterator[Alert]:
        bad = tuple(self._tags[column] for column in np.flatnonzero(~np.isfinite(reading.values)))
        self.bad_tags = len(bad)
        cause = reading.problems.get(bad[0], "it is not a finite number") if bad else ""
        if len(bad) == len(self._tags):
            finding = self._finding(UNREADABLE, "has no good value", cause)
            yield from self._step_out_of_sight(moment, finding)
            return
        what = f"has no good value for {listing(bad)}"
        findings = [self._finding(len(bad), what, cause, bad)] if bad else []
        changes = self._step_in_sight(moment, reading), self._bad_tags.step(moment.time, findings)
        yield from filter(None, changes)

    def _step_out_of_sight(self, moment: Moment, finding: Finding) -> Iterator[Alert]:
        self._is_out_of_sight = True
        if alert := self._blind.step(moment.time, [finding]):
            yield alert

    def _step_in_sight(self, moment: Moment, reading: Reading) -> Alert | None:
        if self._is_out_of_sight:
            self._changes += self._changes_since_last_seen(reading)
        self._last_seen, self._is_out_of_sight = reading, False
        overruns, findings = sum(self._overran), []
        if overruns >= OVERRUNS_TO_ALERT:
            interval = format_duration(self._config.interval)
            cause = (
                f"reads take longer than {interval}, so scans are skipped. Lengthen the interval"
            )
            findings = [self._finding(OVERRUNNING, "is overrunning", cause)]
        calm = Calm.UNSETTLED if overruns > OVERRUNS_TO_CLEAR else Calm.SETTLED
        alert = self._blind.step(moment.time, findings, calm)
        if alert and alert.ended is not None:
            alert = self._with_account(alert)
        if not self._blind.open:
            self._changes.clear()
        return alert

    def _changes_since_last_seen(self, reading: Reading) -> Iterator[str]:
        if self._last_seen:
            before, now = self._last_seen.values, reading.values
            for column in np.flatnonzero(reading.discrete & (np.abs(now - before) > 0)).tolist():
                tag = self._config.tags[column]
                was, value = (tag.label.show(float(each[column])) for each in (before, now))
                yield f"{tag.name} from {was} to {value}"

    def _with_account(self, alert: Alert) -> Alert:
        worst, *others = alert.findings
        meanwhile = f". Changed meanwhile: {listing(self._changes)}" if self._changes else ""
        details = worst.details | {"changed": list(self._changes), "polls_skipped": self.skipped}
        worst = worst._replace(text=worst.text + meanwhile, details=details)
        return replace(alert, findings=(worst, *others))

    def _finding(self, weight: int, what: str, cause: str, tags: tuple[str, ...] = ()) -> Finding:
        name = self._config.name
        text = f"{name} ({self._config.url}) {what}: {cause}"
        return Finding(text, tags or self._tags, text, {"source": name, "cause": cause}, weight)
