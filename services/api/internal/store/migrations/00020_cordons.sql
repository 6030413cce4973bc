-- +goose Up

-- What operators have said of a host. The row stays after an uncordon, for a host that has yet to hear of it.
CREATE TABLE cordons (
    host_id          text PRIMARY KEY,
    -- Grows each time cordoned_at is set or cleared, so that a host can tell a late call.
    revision         bigint NOT NULL DEFAULT 0,
    cordoned_at      timestamptz,
    comment          text NOT NULL DEFAULT '',
    -- The operator who last changed it.
    key_tenant       text NOT NULL DEFAULT '',
    key_id           text NOT NULL DEFAULT '',
    drain_started_at timestamptz,
    deadline         timestamptz,
    drained_at       timestamptz,
    -- How many sandboxes the host had when the drain started.
    drain_size       bigint NOT NULL DEFAULT 0
);

-- What a host's drain has done with each sandbox.
CREATE TABLE departures (
    tenant           text COLLATE "C" NOT NULL,
    sandbox_id       text COLLATE "C" NOT NULL,
    host_id          text NOT NULL,
    drain_started_at timestamptz NOT NULL,
    --   stuck   its pause failed, and it is still on the host
    --   moving  it is paused, and is owed a resume
    --   parked  the same, after a resume has failed
    --   moved   it has gone on
    --   let_go  it ended before that, or its owner keeps it paused
    --   killed  at the deadline
    state            text NOT NULL,
    -- That of the sandbox, for the pause that the drain made.
    paused_at        timestamptz,
    failure          text NOT NULL DEFAULT '',
    failures         integer NOT NULL DEFAULT 0,
    retry_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (sandbox_id, host_id)
);
CREATE INDEX departures_by_host ON departures (host_id);
CREATE INDEX departures_owed ON departures (retry_at) WHERE state IN ('moving', 'parked');

-- +goose Down
DROP TABLE departures, cordons;
