-- +goose Up

-- The day of the last restore. What Stripe was sent of the days up to it is no longer known.
ALTER TABLE billing ADD restored_on date NOT NULL DEFAULT '1999-12-31';

-- +goose Down
ALTER TABLE billing DROP restored_on;
