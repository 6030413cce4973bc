package doctor

import (
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

type check = hostagent.Check

func examine() []check {
	checks := []check{
		found("PostgreSQL", postgres.Find, "the server is not installed", postgres.InstallCommand),
		found("guest program", serve.GuestBinary, "glovebox-guest is not beside glovebox", "make build"),
	}
	return append(checks, hostagent.Probe()...)
}

func found(name string, find func() (string, error), problem, command string) check {
	path, err := find()
	if err != nil {
		return check{Name: name, Required: true, Detail: problem, Fix: "run `" + command + "`"}
	}
	return check{Name: name, Required: true, OK: true, Detail: path}
}
