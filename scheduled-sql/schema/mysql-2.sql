ALTER TABLE {prefix}jobs
    ADD COLUMN wake_queue       VARBINARY(300) NOT NULL DEFAULT '',
    ADD COLUMN remembered_until BIGINT NOT NULL DEFAULT 0;

-- While nodes are running, commit here.

ALTER TABLE {prefix}jobs
    ADD INDEX {prefix}jobs_queue (wake_pool, wake_queue, wake_at),
    -- The index `jobs_due` stays as it is. Without it, each claim of an older node would lock every job of its pool.
    DROP INDEX {prefix}jobs_ended,
    ADD INDEX {prefix}jobs_ended (status, remembered_until, ended_at);

-- While nodes are running, commit here.

ALTER TABLE {prefix}nodes
    ADD COLUMN activity     BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN silent_since BIGINT NOT NULL DEFAULT 0;

-- While nodes are running, commit here.

CREATE TABLE IF NOT EXISTS {prefix}clock (id BIGINT PRIMARY KEY, seen_at BIGINT NOT NULL) ENGINE = InnoDB;

INSERT IGNORE INTO {prefix}clock (id, seen_at) VALUES (1, 0);

CREATE TABLE IF NOT EXISTS {prefix}writer (
    id           BIGINT PRIMARY KEY,
    view_id      BIGINT NOT NULL,
    member_index BIGINT NOT NULL,
    chosen_at    BIGINT NOT NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO {prefix}writer (id, view_id, member_index, chosen_at) VALUES (1, -1, -1, 0);

INSERT IGNORE INTO {prefix}schema (version, needs) VALUES (2, 1);
