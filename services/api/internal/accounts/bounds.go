package accounts

import (
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/redact"
)

// checkBounds checks the settings that are texts in a language of their own.
func checkBounds(changes *v1.TenantSettings) error {
	if changes == nil {
		return nil
	}
	if err := checkCeiling("settings.ceiling", changes.Ceiling); err != nil {
		return err
	}
	if changes.GetRego() != "" {
		if err := engine.CheckRego(*changes.Rego); err != nil {
			return fault.Invalid("settings.rego", "%v", err)
		}
	}
	if _, err := redact.ParsePatterns(changes.GetRedactPatterns()); err != nil {
		return fault.Invalid("settings.redact_patterns", "%v", err)
	}
	return nil
}

func checkCeiling(field string, text *string) error {
	if text == nil {
		return nil
	}
	if _, err := policy.ParseCeiling(*text); err != nil {
		return fault.Invalid(field, "%v", err)
	}
	return nil
}

// needsOperator reports whether changes go beyond what a tenant's own admin may set.
func needsOperator(changes *v1.TenantSettings) bool {
	rest := proto.CloneOf(changes)
	rest.Ceiling, rest.Rego, rest.RedactPatterns, rest.KeyWritesPerHour = nil, nil, nil, nil
	return proto.Size(rest) > 0
}
