CREATE TABLE IF NOT EXISTS {prefix}jobs (
    id                BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    revision          BIGINT NOT NULL DEFAULT 1,
    format            BIGINT NOT NULL DEFAULT 1,
    wake_at           BIGINT DEFAULT 0,
    next_run_at       BIGINT,
    ended_at          BIGINT,
    paused            BOOLEAN NOT NULL DEFAULT FALSE,
    failing           BOOLEAN NOT NULL DEFAULT FALSE,
    name              VARBINARY(255) NOT NULL UNIQUE,
    task              VARBINARY(255),
    status            VARBINARY(255) NOT NULL DEFAULT 'scheduled',
    wake_pool         VARBINARY(255) NOT NULL DEFAULT '',
    job_group         VARBINARY(255),
    pool              VARBINARY(255),
    folded_name       VARBINARY(765),
    schedule          MEDIUMTEXT NOT NULL,
    schedule_override MEDIUMTEXT,
    options           MEDIUMTEXT,
    zone              TEXT,
    state             MEDIUMTEXT,
    last_error        MEDIUMTEXT,
    problem           MEDIUMTEXT,
    kept              MEDIUMTEXT,
    payload           MEDIUMTEXT,
    INDEX {prefix}jobs_due (wake_pool, wake_at),
    INDEX {prefix}jobs_status (status),
    INDEX {prefix}jobs_ended (ended_at),
    INDEX {prefix}jobs_group (job_group)
) ENGINE = InnoDB, CHARACTER SET = utf8mb4;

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
    error        MEDIUMTEXT,
    PRIMARY KEY (job_id, slot)
) ENGINE = InnoDB, CHARACTER SET = utf8mb4;

CREATE TABLE IF NOT EXISTS {prefix}nodes (
    id           BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    started_at   BIGINT NOT NULL,
    heartbeat_at BIGINT NOT NULL,
    lease        BIGINT NOT NULL,
    name         TEXT NOT NULL,
    abilities    MEDIUMTEXT NOT NULL
) ENGINE = InnoDB, CHARACTER SET = utf8mb4;

CREATE TABLE IF NOT EXISTS {prefix}declarations (
    id       BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    job_name VARBINARY(255) NOT NULL,
    digest   BIGINT NOT NULL,
    UNIQUE (job_name, digest)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS {prefix}schema (version BIGINT PRIMARY KEY, needs BIGINT NOT NULL) ENGINE = InnoDB;

INSERT IGNORE INTO {prefix}schema (version, needs) VALUES (1, 1);
