CREATE TABLE IF NOT EXISTS {prefix}jobs (
    -- A claim adds an entry to each index, so those on `id` and `name` leave room for one.
    id                BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY WITH (fillfactor = 50),
    revision          BIGINT NOT NULL DEFAULT 1,
    format            BIGINT NOT NULL DEFAULT 1,
    wake_at           BIGINT DEFAULT 0,
    next_run_at       BIGINT,
    ended_at          BIGINT,
    paused            BOOLEAN NOT NULL DEFAULT FALSE,
    failing           BOOLEAN NOT NULL DEFAULT FALSE,
    name              TEXT COLLATE "C" NOT NULL UNIQUE WITH (fillfactor = 50),
    task              TEXT COLLATE "C",
    status            TEXT COLLATE "C" NOT NULL DEFAULT 'scheduled',
    wake_pool         TEXT COLLATE "C" NOT NULL DEFAULT '',
    job_group         TEXT COLLATE "C",
    pool              TEXT COLLATE "C",
    folded_name       TEXT COLLATE "C",
    schedule          TEXT NOT NULL,
    schedule_override TEXT,
    options           TEXT,
    zone              TEXT,
    state             TEXT,
    last_error        TEXT,
    problem           TEXT,
    kept              TEXT,
    payload           TEXT
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);

CREATE INDEX IF NOT EXISTS {prefix}jobs_due ON {prefix}jobs (wake_pool, wake_at) WHERE wake_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS {prefix}jobs_running ON {prefix}jobs (id) WHERE status = 'running';

CREATE INDEX IF NOT EXISTS {prefix}jobs_ended ON {prefix}jobs (ended_at) WHERE ended_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS {prefix}jobs_group ON {prefix}jobs (job_group) WHERE job_group IS NOT NULL;

CREATE TABLE IF NOT EXISTS {prefix}runs (
    job_id       BIGINT NOT NULL,
    slot         BIGINT NOT NULL,
    position     BIGINT NOT NULL,
    run          BIGINT NOT NULL,
    attempt      BIGINT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    started_at   BIGINT NOT NULL,
    finished_at  BIGINT NOT NULL,
    outcome      TEXT NOT NULL,
    node         TEXT NOT NULL,
    error        TEXT,
    PRIMARY KEY (job_id, slot)
) WITH (fillfactor = 70);

CREATE TABLE IF NOT EXISTS {prefix}nodes (
    id           BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at   BIGINT NOT NULL,
    heartbeat_at BIGINT NOT NULL,
    lease        BIGINT NOT NULL,
    name         TEXT NOT NULL,
    abilities    TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS {prefix}declarations (
    id       BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_name TEXT COLLATE "C" NOT NULL,
    digest   BIGINT NOT NULL,
    UNIQUE (job_name, digest)
);

CREATE TABLE IF NOT EXISTS {prefix}schema (version BIGINT PRIMARY KEY, needs BIGINT NOT NULL);

INSERT INTO {prefix}schema (version, needs) VALUES (1, 1) ON CONFLICT DO NOTHING;
