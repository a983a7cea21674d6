"""Grouping of findings into alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.detection.verdicts import Calm, Finding, Kind

FINDINGS_KEPT = 10
FINDINGS_IN_SUMMARY = {Kind.EVENT: 1, Kind.SENSOR: 3, Kind.SOURCE: 1}


@dataclass(frozen=True)
class Alert:
    """One episode, as it stands now. `origin` names the area or source that it is about."""

    kind: Kind
    origin: str
    area: str | None
    started: int
    ended: int | None
    findings: tuple[Finding, ...]

    def ending(self, time: int) -> "Alert":
        return replace(self, ended=time)

    @property
    def tags(self) -> list[str]:
        """The most responsible first."""
        return list(dict.fromkeys(tag for finding in self.findings for tag in finding.tags))

    @property
    def summary(self) -> str:
        texts: dict[tuple[str, ...], str] = {}
        for finding in self.findings:
            texts.setdefault(finding.tags, finding.text)
        return "; ".join(list(texts.values())[: FINDINGS_IN_SUMMARY[self.kind]])


class Episodes:
    """Opens an alert after `on_delay` anomalous scans in a row; closes it after `off_delay`
    normal ones, but not while its detector is unsettled."""

    def __init__(
        self, kind: Kind, origin: str, area: str | None, on_delay: int, off_delay: int
    ) -> None:
        self.kind = kind
        self._blank = Alert(kind, origin, area, 0, None, ())
        self._on_delay = on_delay
        self._off_delay = off_delay
        self._anomalous = 0
        self._normal = 0
        self._findings: tuple[Finding, ...] = ()
        self.open: Alert | None = None

    @property
    def is_idle(self) -> bool:
        """Whether a scan without findings would change nothing."""
        return not (self.open or self._anomalous)

    def resume(self, alert: Alert | None, grace: int = 0) -> None:
        """Go on with an alert that another opened, or with none. Unless something is found
        again, it stays open for `grace` scans more than usual."""
        self.open, self._findings, self._normal = alert, alert.findings if alert else (), -grace

    def step(
        self, time: int, findings: Sequence[Finding], calm: Calm = Calm.SETTLED
    ) -> Alert | None:
        """Take one scan's findings, and return the alert if it opened, changed or closed."""
        if calm is Calm.UNKNOWN:
            return None
        return self._step_anomalous(time, findings) if findings else self._step_normal(time, calm)

    def _step_anomalous(self, time: int, findings: Sequence[Finding]) -> Alert | None:
        self._anomalous += 1
        self._normal = 0
        self._findings = _strongest([*self._findings, *findings])
        if self.open is None and self._anomalous >= self._on_delay:
            self.open = replace(self._blank, started=time, findings=self._findings)
        elif self.open and self.open.findings != self._findings:
            self.open = replace(self.open, findings=self._findings)
        else:
            return None
        return self.open

    def _step_normal(self, time: int, calm: Calm) -> Alert | None:
        self._anomalous = 0
        self._normal += 1
        if self.open and (calm is Calm.UNSETTLED or self._normal < self._off_delay):
            return None
        closed = self.open.ending(time) if self.open else None
        self.open, self._findings = None, ()
        return closed


def _strongest(findings: list[Finding]) -> tuple[Finding, ...]:
    """One finding for each subject, the strongest first. Ties go to the earlier.

    It keeps its first words: a later glitch, or the jump back to normal, may well be stronger.
    """
    by_subject: dict[str, Finding] = {}
    for finding in findings:
        first = by_subject.setdefault(finding.subject, finding)
        if finding.strength > first.strength:
            by_subject[finding.subject] = first._replace(strength=finding.strength)
    return tuple(sorted(by_subject.values(), key=lambda f: -f.strength))[:FINDINGS_KEPT]
