// Package guest is the first process of every sandbox. It starts commands,
// confined, and works on files, for the host agent at the other end of the channel.
//
// It runs under a uid and in a cgroup of its own, so that commands can neither
// signal nor starve it. Even so the host trusts nothing that it says: the host
// keeps the deadlines, sets the limits and bounds every message.
//
// The guest never opens a path that a command could have prepared. File calls
// run in a child that is confined like a command.
package guest
