// Package hostagent runs one host's sandboxes: its runtimes, warm pools,
// limits, deadlines and template cache.
//
// It holds no database login and no tenant's secret. It takes orders from the
// API, tells the fleet about itself in heartbeats, and trusts no guest.
package hostagent
