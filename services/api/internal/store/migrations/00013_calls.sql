-- +goose Up

-- The tool layer's calls. Every one writes here twice, so the table has no foreign keys.
CREATE TABLE calls (
    tenant      text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    -- The key that called.
    key_id      text NOT NULL,
    -- Empty for a call that was refused before it had a task.
    task_id     text COLLATE "C" NOT NULL,
    -- One line for the task's history. A labelled task's names only the pack.
    summary     text NOT NULL,
    -- Of all that was asked, so that an id cannot be used for another call.
    digest      bytea NOT NULL,
    -- An encoded glovebox.v1.Event with what `tool.finished` says of the call. Encoded messages
    -- merge when they are joined, so one statement can end a call without reading it first.
    about       bytea NOT NULL,
    -- `go`, `replay` or a refusal. Empty while the call waits, and for one that ended so.
    verdict     text NOT NULL,
    reason      text NOT NULL DEFAULT '',
    approval_id text NOT NULL DEFAULT '',
    -- What a further request of the call is judged with. The scopes go only to this host.
    risks       text[] NOT NULL DEFAULT '{}',
    host        text NOT NULL DEFAULT '',
    scopes      text[] NOT NULL DEFAULT '{}',
    -- Empty until it has ended.
    outcome     text NOT NULL DEFAULT '',
    -- The sweep ended it. The tool layer's own word may still come, and counts.
    swept       boolean NOT NULL DEFAULT false,
    created_at  timestamptz NOT NULL DEFAULT now(),
    lease_until timestamptz NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX calls_by_task ON calls (task_id, created_at);
CREATE INDEX calls_open ON calls (lease_until) WHERE outcome = '';
CREATE INDEX calls_by_age ON calls (created_at);

-- The tasks that a key's calls know by name. The empty name is its standing task.
CREATE TABLE task_names (
    key_id     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    task_id    text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (key_id, name)
);

-- The task that a name stands for now. A standing task lapses after an hour without a call.
CREATE VIEW named_tasks AS
SELECT n.key_id, n.name, n.task_id FROM task_names n
WHERE n.name <> '' OR now() - interval '1 hour' < greatest(n.created_at, (SELECT max(c.created_at) FROM calls c WHERE c.task_id = n.task_id));

-- Made for a name or as a standing task. It has no end, and nobody chose its limits, so its writes are counted by the hour.
ALTER TABLE tasks ADD for_calls boolean NOT NULL DEFAULT false;

-- A sandbox that a call made runs under call_policy, even an empty one, in place of its task's.
ALTER TABLE sandboxes
    ADD call_id          text NOT NULL DEFAULT '',
    ADD call_approval_id text NOT NULL DEFAULT '',
    ADD call_policy      text NOT NULL DEFAULT '';

-- +goose Down
ALTER TABLE sandboxes DROP call_id, DROP call_approval_id, DROP call_policy;
ALTER TABLE tasks DROP for_calls;
DROP VIEW named_tasks;
DROP TABLE task_names, calls;
