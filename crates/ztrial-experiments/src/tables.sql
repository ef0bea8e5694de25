CREATE TABLE ztrial_schema (version INTEGER NOT NULL);
INSERT INTO ztrial_schema VALUES (1);

CREATE TABLE ztrial_definitions (
    scope TEXT NOT NULL,
    experiment TEXT NOT NULL,
    version INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (scope, experiment, version)
);

CREATE TABLE ztrial_assignments (
    key TEXT NOT NULL PRIMARY KEY,
    scope TEXT NOT NULL,
    experiment TEXT NOT NULL,
    version INTEGER NOT NULL,
    allocation_hash TEXT NOT NULL,
    variant TEXT NOT NULL,
    revision BIGINT NOT NULL
);

CREATE TABLE ztrial_exposures (
    id TEXT NOT NULL PRIMARY KEY,
    scope TEXT NOT NULL,
    experiment TEXT NOT NULL,
    version INTEGER NOT NULL,
    variant TEXT NOT NULL
);

-- Counting a scope's exposures for each new one would take ever longer.
CREATE TABLE ztrial_exposure_counts (
    scope TEXT NOT NULL PRIMARY KEY,
    exposures BIGINT NOT NULL
);
