"""An alert's findings. Their details are stored apart, as its evidence."""

import json

from sqlite_utils import Database

from agent.detection.verdicts import Finding


def findings_of(db: Database, alert: int) -> tuple[Finding, ...]:
    """The strongest first."""
    query = "SELECT findings, evidence FROM alerts WHERE id = ?"
    findings, evidence = map(json.loads, db.execute(query, [alert]).fetchone())
    return tuple(
        Finding(**finding | {"tags": tuple(finding["tags"]), "details": details})
        for finding, details in zip(findings, evidence, strict=True)
    )
