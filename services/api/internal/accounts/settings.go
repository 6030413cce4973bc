package accounts

import (
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// settings are a tenant's name and the columns that an operator chooses.
type settings = db.InsertTenantParams

func defaultSettings(name string) settings {
	return settings{
		Name:              name,
		MinIsolation:      "gvisor",
		MaxSandboxes:      100,
		MaxMilliCpus:      8000,
		MaxMemoryMib:      16384,
		MaxDiskMib:        65536,
		MaxProcesses:      4096,
		MaxTTLMs:          (24 * time.Hour).Milliseconds(),
		RequestsPerSecond: 1000,
		TwoPerson:         true,
		KeyWritesPerHour:  1000,
	}
}

// operatorSettings leave the operator's tenant bounded by what the hosts hold.
func operatorSettings() settings {
	s := defaultSettings(DefaultTenant)
	s.MinIsolation, s.MaxSandboxes, s.RequestsPerSecond = "process", 1_000_000_000, 1_000_000
	s.Ceiling, s.TwoPerson = policy.DefaultCeiling, false
	return s
}

func settingsOf(t db.Tenant) settings {
	return settings{
		Name: t.Name, MinIsolation: t.MinIsolation, DefaultIsolation: t.DefaultIsolation,
		MaxSandboxes: t.MaxSandboxes, MaxMilliCpus: t.MaxMilliCpus, MaxMemoryMib: t.MaxMemoryMib,
		MaxDiskMib: t.MaxDiskMib, MaxProcesses: t.MaxProcesses, MaxTTLMs: t.MaxTTLMs,
		RequestsPerSecond: t.RequestsPerSecond, Ceiling: t.Ceiling, Rego: t.Rego, RedactPatterns: t.RedactPatterns,
		TwoPerson: t.TwoPerson, KeyWritesPerHour: t.KeyWritesPerHour,
	}
}

// apply returns s with the fields that are set in changes, which have passed [checkBounds].
func apply(s settings, changes *v1.TenantSettings) (settings, error) {
	if changes == nil {
		return s, nil
	}
	if changes.MinIsolation != nil {
		s.MinIsolation = *changes.MinIsolation
	}
	if changes.DefaultIsolation != nil {
		s.DefaultIsolation = *changes.DefaultIsolation
		if s.DefaultIsolation != "" && admit.Weaker(s.DefaultIsolation, s.MinIsolation) {
			return s, fault.Invalid("settings.default_isolation", "%s is below the min_isolation of %s", s.DefaultIsolation, s.MinIsolation)
		}
	}
	if changes.MaxCpus != nil {
		s.MaxMilliCpus = int32(admit.MilliCPUs(*changes.MaxCpus))
	}
	if changes.MaxTtl != nil {
		s.MaxTTLMs = changes.MaxTtl.AsDuration().Milliseconds()
	}
	if changes.TwoPerson != nil {
		s.TwoPerson = *changes.TwoPerson
	}
	for column, change := range map[*int32]*uint32{
		&s.MaxSandboxes:      changes.MaxSandboxes,
		&s.MaxMemoryMib:      changes.MaxMemoryMib,
		&s.MaxDiskMib:        changes.MaxDiskMib,
		&s.MaxProcesses:      changes.MaxProcesses,
		&s.RequestsPerSecond: changes.RequestsPerSecond,
		&s.KeyWritesPerHour:  changes.KeyWritesPerHour,
	} {
		if change != nil {
			*column = int32(*change) // Each field's rule keeps it in range.
		}
	}
	for column, change := range map[*string]*string{&s.Ceiling: changes.Ceiling, &s.Rego: changes.Rego, &s.RedactPatterns: changes.RedactPatterns} {
		if change != nil {
			*column = *change
		}
	}
	return s, nil
}
