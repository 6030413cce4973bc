// Package api is Glovebox's public service: Connect, gRPC and REST on one port.
//
// It owns tenants, keys, quotas, tasks, sandboxes, runs, artifacts and their
// events, and is the only service with a login to their database. It never runs
// tenant code, never reads a path that a sandbox named, and never lets one
// tenant learn that another's object exists.
//
// Replicas share nothing but PostgreSQL and NATS, and any of them can be
// killed at any point: a row is committed before a host is asked to act, and
// a host keeps a result until the database has it.
//
// A call flows one way through the packages under internal/:
//
//	server     the port: protocols, authentication, validation, error shapes
//	handler    messages to domain calls and back
//	console    a browser's way in: the console's files, its sign-in, its calls
//	sessions   browsers' sign-ins, and the tool layer's passes
//	provider   the OpenID provider
//	accounts   tenants, keys and members
//	compute    tasks, sandboxes and runs, and the sweeper that settles them
//	calls      the tool layer's calls: their tasks, their record, their way through the gate
//	secrets    where credentials belong, and the stores that keep their values
//	permits    policies, ceilings, and what egress is told of them
//	inputs     stored inputs, and the bytes of an input that a host may see
//	artifacts  what sandboxes made, from staging to publication
//	redact     personal data and keys out of text
//	admit      pure decisions: what a request may have
//	events     the outbox relay and the watch stream
//	hosts      calls to the scheduler and the host agents
//	store      SQL
package api
