// Package serve runs one service as a process: it turns flags, secrets and
// signals into that service's configuration. `glovebox up` starts its services
// through these same commands.
package serve
