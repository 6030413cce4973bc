-- +goose Up

-- The command's process id inside its sandbox, once the host has told it.
ALTER TABLE runs ADD pid integer NOT NULL DEFAULT 0, ADD tag text NOT NULL DEFAULT '';

-- +goose Down
ALTER TABLE runs DROP pid, DROP tag;
