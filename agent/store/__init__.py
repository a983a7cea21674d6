"""SQLite: the schema and the queries."""
