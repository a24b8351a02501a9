ALTER TABLE {prefix}jobs
    ADD COLUMN wake_queue       TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN remembered_until BIGINT NOT NULL DEFAULT 0;

DROP INDEX {prefix}jobs_due;

CREATE INDEX {prefix}jobs_due ON {prefix}jobs (wake_pool, wake_queue, wake_at) WHERE wake_at IS NOT NULL;

DROP INDEX {prefix}jobs_ended;

CREATE INDEX {prefix}jobs_ended ON {prefix}jobs (status, remembered_until, ended_at) WHERE ended_at IS NOT NULL;

-- The failures that an older node wrote. Beside many failed and remembered jobs, the planner would scan the table for them.
CREATE INDEX {prefix}jobs_unmarked ON {prefix}jobs (id) WHERE status = 'finished' AND format = 1 AND failing;

-- While nodes are running, commit here.

ALTER TABLE {prefix}nodes
    ADD COLUMN activity     BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN silent_since BIGINT NOT NULL DEFAULT 0;

CREATE TABLE IF NOT EXISTS {prefix}clock (id BIGINT PRIMARY KEY, seen_at BIGINT NOT NULL);

INSERT INTO {prefix}clock (id, seen_at) VALUES (1, 0) ON CONFLICT DO NOTHING;

INSERT INTO {prefix}schema (version, needs) VALUES (2, 1) ON CONFLICT DO NOTHING;
