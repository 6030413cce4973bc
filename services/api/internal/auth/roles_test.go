package auth

import (
	"strings"
	"testing"
)

func TestAnAutoscalerMakesFiveCalls(t *testing.T) {
	got := strings.ReplaceAll(strings.Join(Procedures(&Principal{Role: Autoscaler}), " "), "glovebox.v1.FleetService/", "")
	if got != "CreateHostToken DrainHost GetHost ListHosts RemoveHost" {
		t.Errorf("it may call %s", got)
	}
	if delegated := Procedures(&Principal{Role: Autoscaler, Delegated: true}); len(delegated) > 0 {
		t.Errorf("the tool layer may call %s with its key", delegated)
	}
}
