// Package supervisor is `glovebox up`: all of Glovebox on one machine.
//
// It starts PostgreSQL, NATS, the scheduler, the API, egress and the host
// agent in that order, and stops them in reverse. NATS runs in this process. Each
// service is a `glovebox serve` child that is started again when it dies. The
// supervisor owns the listening sockets, so a call made meanwhile waits for the
// new process. It never handles a tenant's request.
package supervisor
