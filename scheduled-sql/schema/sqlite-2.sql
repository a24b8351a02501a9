ALTER TABLE {prefix}jobs ADD COLUMN wake_queue TEXT NOT NULL DEFAULT '';

ALTER TABLE {prefix}jobs ADD COLUMN remembered_until INTEGER NOT NULL DEFAULT 0;

DROP INDEX {prefix}jobs_due;

CREATE INDEX {prefix}jobs_due ON {prefix}jobs (wake_pool, wake_queue, wake_at) WHERE wake_at IS NOT NULL;

DROP INDEX {prefix}jobs_ended;

CREATE INDEX {prefix}jobs_ended ON {prefix}jobs (status, remembered_until, ended_at) WHERE ended_at IS NOT NULL;

ALTER TABLE {prefix}nodes ADD COLUMN activity INTEGER NOT NULL DEFAULT 0;

ALTER TABLE {prefix}nodes ADD COLUMN silent_since INTEGER NOT NULL DEFAULT 0;

CREATE TABLE IF NOT EXISTS {prefix}clock (id INTEGER PRIMARY KEY, seen_at INTEGER NOT NULL) STRICT;

INSERT INTO {prefix}clock (id, seen_at) VALUES (1, 0) ON CONFLICT DO NOTHING;

INSERT INTO {prefix}schema (version, needs) VALUES (2, 1) ON CONFLICT DO NOTHING;
