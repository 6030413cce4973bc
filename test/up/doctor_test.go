package up

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestDoctor(t *testing.T) {
	s := stack.Prepare(t)
	var report struct {
		OK    bool
		Items []struct {
			Name, Detail, Fix string
			OK, Required      bool
		}
	}
	must(t, json.Unmarshal([]byte(succeeds(t, s.CLI(t, "doctor", "--json"))), &report))
	table := succeeds(t, s.CLI(t, "doctor"))
	offered := map[string]bool{}
	for _, check := range report.Items {
		offered[check.Name] = check.OK
		if !strings.Contains(table, check.Name) || check.Detail == "" || (!check.OK && check.Fix == "") {
			t.Errorf("%+v is not in the table, or does not explain itself", check)
		}
	}
	_, gvisor := offered["gVisor"]
	microVM, listed := offered["microVM"]
	if !report.OK || !offered["PostgreSQL"] || !offered["disk limits"] || !gvisor || !listed || microVM && runtime.ThisProcessor().Virtualization() != nil {
		t.Errorf("ready is %v, with %v", report.OK, offered)
	}

	// This copy of the program has no guest beside it.
	alone := stack.Run(t, as(t, stranger, s.Command(t, "doctor")))
	if alone.Code == 0 || !strings.Contains(alone.Stdout, "MISSING") || !strings.Contains(alone.Stdout, "make build") {
		t.Errorf("without the guest program: %+v", alone)
	}
}
