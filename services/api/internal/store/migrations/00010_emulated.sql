-- +goose Up

ALTER TABLE sandboxes ADD COLUMN emulated boolean NOT NULL DEFAULT false;
ALTER TABLE runs ADD COLUMN emulated boolean NOT NULL DEFAULT false;

-- +goose Down
ALTER TABLE runs DROP COLUMN emulated;
ALTER TABLE sandboxes DROP COLUMN emulated;
