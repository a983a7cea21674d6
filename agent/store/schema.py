"""The database's tables. A released migration is never changed; a new one is added."""

from sqlite_utils import Database, Migrations

migrations = Migrations("agent")


@migrations()
def format_1(db: Database) -> None:
    # Blocks and verdicts have no index, which would cost the flash a page for each commit.
    db.executescript(
        """
        CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            started TEXT NOT NULL,
            command TEXT NOT NULL
        );
        CREATE TABLE changes (
            id INTEGER PRIMARY KEY,
            time TEXT NOT NULL,
            outcome TEXT NOT NULL,
            summary TEXT NOT NULL
        );
        CREATE TABLE layouts (
            id INTEGER PRIMARY KEY,
            area TEXT NOT NULL,
            tags TEXT NOT NULL,
            logs TEXT NOT NULL,
            UNIQUE (area, tags, logs)
        );
        CREATE TABLE setups (
            id INTEGER PRIMARY KEY,
            area TEXT NOT NULL,
            model TEXT NOT NULL,
            model_sha256 TEXT NOT NULL,
            interval INTEGER NOT NULL,
            settings TEXT NOT NULL,
            given TEXT NOT NULL,
            used INTEGER NOT NULL DEFAULT 0,
            UNIQUE (area, model, model_sha256, interval, settings, given)
        );
        CREATE TABLE blocks (
            id INTEGER PRIMARY KEY,
            layout INTEGER NOT NULL REFERENCES layouts,
            runtime INTEGER NOT NULL,
            evidence INTEGER NOT NULL,
            first_verdict INTEGER NOT NULL,
            verdicts INTEGER NOT NULL,
            earliest TEXT NOT NULL,
            latest TEXT NOT NULL,
            scans INTEGER NOT NULL,
            entries TEXT NOT NULL,
            arrays BLOB NOT NULL
        );
        CREATE TABLE sweep (block INTEGER NOT NULL);
        INSERT INTO sweep VALUES (0);
        CREATE TABLE verdicts (
            id INTEGER PRIMARY KEY,
            time TEXT NOT NULL,
            area TEXT NOT NULL,
            detector TEXT NOT NULL,
            score REAL,
            anomalous INTEGER NOT NULL,
            event TEXT,
            reason TEXT,
            setup INTEGER REFERENCES setups
        );
        CREATE TABLE alerts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            uid TEXT NOT NULL UNIQUE,
            area TEXT,
            kind TEXT NOT NULL,
            origin TEXT NOT NULL,
            started TEXT NOT NULL,
            ended TEXT,
            "group" INTEGER,
            priority TEXT GENERATED ALWAYS AS (CASE
                WHEN kind = 'source' THEN 'low' WHEN "group" THEN 'high' ELSE 'medium' END),
            acknowledged TEXT,
            acknowledged_by TEXT,
            outcome TEXT,
            note TEXT,
            shelf INTEGER REFERENCES shelves,
            announced INTEGER NOT NULL,
            runtime INTEGER NOT NULL,
            block INTEGER,
            setup INTEGER REFERENCES setups,
            tags TEXT NOT NULL,
            summary TEXT NOT NULL,
            evidence TEXT NOT NULL,
            findings TEXT NOT NULL
        );
        CREATE INDEX open_alerts ON alerts (id) WHERE ended IS NULL;
        CREATE INDEX unacknowledged_alerts ON alerts (kind)
            WHERE acknowledged IS NULL AND shelf IS NULL;
        CREATE INDEX acknowledged_alerts ON alerts (id) WHERE acknowledged IS NOT NULL;
        CREATE INDEX shelved_alerts ON alerts (id) WHERE shelf IS NOT NULL;
        CREATE INDEX alerts_by_group ON alerts ("group") WHERE "group" IS NOT NULL;
        CREATE INDEX alerts_by_area ON alerts (area);
        CREATE INDEX alerts_by_kind ON alerts (kind);
        CREATE INDEX alerts_by_start ON alerts (started);
        CREATE INDEX alerts_by_end ON alerts (ended);
        CREATE TABLE shelves (
            id INTEGER PRIMARY KEY,
            area TEXT,
            kind TEXT,
            tag TEXT,
            created TEXT NOT NULL,
            expires TEXT NOT NULL,
            who TEXT NOT NULL,
            reason TEXT NOT NULL
        );
        CREATE INDEX shelves_by_expiry ON shelves (expires);
        CREATE TABLE audit (
            id INTEGER PRIMARY KEY,
            time TEXT NOT NULL,
            who TEXT NOT NULL,
            action TEXT NOT NULL,
            alert INTEGER,
            shelf INTEGER REFERENCES shelves,
            outcome TEXT,
            note TEXT
        );
        CREATE INDEX audit_by_alert ON audit (alert);
        CREATE TABLE outbox (
            id INTEGER PRIMARY KEY,
            output TEXT NOT NULL,
            alert INTEGER NOT NULL,
            message TEXT NOT NULL,
            body TEXT NOT NULL,
            UNIQUE (message, output)
        );
        CREATE INDEX outbox_by_output ON outbox (output);
        """
    )
    _index_tags(db)
    _make_views(db)


def _index_tags(db: Database) -> None:
    """An outage may name thousands of tags. It is indexed once, under |, which no tag is called."""
    tags_of = "json_each(iif(json_array_length({0}.tags) > 50, '[\"|\"]', {0}.tags))".format
    add = f"INSERT OR IGNORE INTO alert_tags SELECT value, new.id FROM {tags_of('new')};"
    remove = (
        "DELETE FROM alert_tags"
        f" WHERE alert = old.id AND tag IN (SELECT value FROM {tags_of('old')});"
    )
    db.executescript(
        f"""
        CREATE TABLE alert_tags (tag TEXT, alert INTEGER, PRIMARY KEY (tag, alert)) WITHOUT ROWID;
        CREATE TRIGGER alert_added AFTER INSERT ON alerts BEGIN {add} END;
        CREATE TRIGGER alert_removed AFTER DELETE ON alerts BEGIN {remove} END;
        CREATE TRIGGER alert_changed AFTER UPDATE OF tags ON alerts WHEN new.tags != old.tags
            BEGIN {remove} {add} END;
        """
    )


def _make_views(db: Database) -> None:
    db.executescript(
        """
        CREATE VIEW alert_log AS
        SELECT id, started, ended,
            round((julianday(ended) - julianday(started)) * 86400, 3) AS seconds,
            area, kind, priority, "group",
            iif(kind = 'source', NULL, json_extract(tags, '$[0]')) AS tag, summary,
            CASE WHEN acknowledged IS NOT NULL THEN 'acknowledged'
                 WHEN shelf IS NOT NULL THEN 'shelved' ELSE 'unacknowledged' END AS state,
            acknowledged, acknowledged_by, outcome, note
        FROM alerts;
        CREATE VIEW alerts_per_day AS
        SELECT substr(started, 1, 10) AS day, area, kind, count(*) AS alerts
        FROM alerts GROUP BY day, area, kind;
        CREATE VIEW noisy_tags AS
        SELECT area, tag, count(*) AS alerts, sum(outcome IS 'benign') AS benign,
            sum(outcome IS 'incident') AS incidents, max(started) AS latest
        FROM alert_log WHERE tag IS NOT NULL GROUP BY area, tag ORDER BY alerts DESC;
        """
    )
