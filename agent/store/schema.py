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
            settings TEXT NOT NULL,
            UNIQUE (area, model, model_sha256, settings)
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
            acknowledged TEXT,
            runtime INTEGER NOT NULL,
            block INTEGER,
            setup INTEGER REFERENCES setups,
            tags TEXT NOT NULL,
            summary TEXT NOT NULL,
            evidence TEXT NOT NULL,
            findings TEXT NOT NULL
        );
        CREATE INDEX open_alerts ON alerts (id) WHERE ended IS NULL;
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
