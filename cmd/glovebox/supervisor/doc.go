// Package supervisor is `glovebox up`: all of Glovebox on one machine.
//
// It starts PostgreSQL, NATS, the ledger, the scheduler, the gate, the API, egress, the host
// agent and the tool layer in that order, and stops them in reverse. NATS runs in this process. Each
// service is a `glovebox serve` child that is started again when it dies. The
// supervisor owns the listening sockets, so a call made meanwhile waits for the
// new process. It never handles a tenant's request.
package supervisor
