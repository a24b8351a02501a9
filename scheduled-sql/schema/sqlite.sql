CREATE TABLE IF NOT EXISTS {prefix}jobs (
    id                INTEGER PRIMARY KEY AUTOINCREMENT,
    revision          INTEGER NOT NULL DEFAULT 1,
    format            INTEGER NOT NULL DEFAULT 1,
    wake_at           INTEGER DEFAULT 0,
    next_run_at       INTEGER,
    ended_at          INTEGER,
    paused            INTEGER NOT NULL DEFAULT FALSE,
    failing           INTEGER NOT NULL DEFAULT FALSE,
    name              TEXT NOT NULL UNIQUE,
    task              TEXT,
    status            TEXT NOT NULL DEFAULT 'scheduled',
    wake_pool         TEXT NOT NULL DEFAULT '',
    job_group         TEXT,
    pool              TEXT,
    folded_name       TEXT,
    schedule          TEXT NOT NULL,
    schedule_override TEXT,
    options           TEXT,
    zone              TEXT,
    state             TEXT,
    last_error        TEXT,
    problem           TEXT,
    kept              TEXT,
    payload           TEXT
) STRICT;

CREATE INDEX IF NOT EXISTS {prefix}jobs_due ON {prefix}jobs (wake_pool, wake_at) WHERE wake_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS {prefix}jobs_running ON {prefix}jobs (status) WHERE status = 'running';

CREATE INDEX IF NOT EXISTS {prefix}jobs_ended ON {prefix}jobs (ended_at) WHERE ended_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS {prefix}jobs_group ON {prefix}jobs (job_group) WHERE job_group IS NOT NULL;

CREATE TABLE IF NOT EXISTS {prefix}runs (
    job_id       INTEGER NOT NULL,
    slot         INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    run          INTEGER NOT NULL,
    attempt      INTEGER NOT NULL,
    scheduled_at INTEGER NOT NULL,
    started_at   INTEGER NOT NULL,
    finished_at  INTEGER NOT NULL,
    outcome      TEXT NOT NULL,
    node         TEXT NOT NULL,
    error        TEXT,
    PRIMARY KEY (job_id, slot)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS {prefix}nodes (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    started_at   INTEGER NOT NULL,
    heartbeat_at INTEGER NOT NULL,
    lease        INTEGER NOT NULL,
    name         TEXT NOT NULL,
    abilities    TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS {prefix}declarations (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    job_name TEXT NOT NULL,
    digest   INTEGER NOT NULL,
    UNIQUE (job_name, digest)
) STRICT;

CREATE TABLE IF NOT EXISTS {prefix}schema (version INTEGER PRIMARY KEY, needs INTEGER NOT NULL) STRICT;

INSERT INTO {prefix}schema (version, needs) VALUES (1, 1) ON CONFLICT DO NOTHING;
