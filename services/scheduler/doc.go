// Package scheduler names a host for each new sandbox.
//
// It owns the list of live hosts, the room that it has promised on them, and
// the queues in which requests wait for room. All of that is in memory, and a
// restart rebuilds the list from one roll call. Its answer is advice: the host
// has the last word on capacity and on dedication, so a restart or a second
// replica can cost a retry but cannot overfill a host or make tenants share one.
//
// It never touches a database, never calls a host, and sees nothing of a tenant
// but the name of its queue and the size of its request.
//
// Package placement has the rules, package dispatch the queues and their order,
// and package simulator drives both with a fleet that is made up.
package scheduler
