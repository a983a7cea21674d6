"""The running agent's side of the database: batches, retention, recovery and the outbox."""
