package broker

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/glovebox-dev/glovebox/internal/bus"
)

// Permissions is all that each service may publish and subscribe to. The host agent's are those of one host.
func Permissions(hostID string) map[string]*server.Permissions {
	allow := func(subjects ...string) *server.SubjectPermission { return &server.SubjectPermission{Allow: subjects} }
	confirmations := func(source string) string { return bus.FromLedger(source) + ".*" }
	host := bus.SourceHost(hostID)
	return map[string]*server.Permissions{
		"api": {
			Publish:   allow(bus.Events, bus.Invalidate, bus.RollCall, bus.Removals, bus.ToLedger(bus.SourceAPI), "$JS.API.>", "$JS.ACK.>", "$JS.FC.>"),
			Subscribe: allow(bus.Events, bus.Invalidate, bus.Heartbeats, confirmations(bus.SourceAPI), "_INBOX.>"),
		},
		"gate":      {Publish: allow(bus.Events, bus.ToLedger(bus.SourceGate)), Subscribe: allow(bus.GateInbox+".>", confirmations(bus.SourceGate))},
		"ledger":    {Publish: allow(bus.FromLedger(">")), Subscribe: allow(bus.ToLedger(">"))},
		"scheduler": {Publish: allow(bus.RollCall), Subscribe: allow(bus.Heartbeats)},
		"hostagent": {Publish: allow(bus.Heartbeat(hostID), bus.ToLedger(host)), Subscribe: allow(bus.RollCall, confirmations(host))},
	}
}
