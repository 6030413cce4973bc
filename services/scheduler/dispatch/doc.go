// Package dispatch matches requests with hosts, and queues those that must wait. It
// does no I/O and is given its clock, so that the simulator can drive it as it is.
//
// # Order and backpressure
//
// A tenant's requests are served in the order they came. Tenants take turns, one
// request each. A tenant whose next request does not fit keeps its turn, and others
// pass it. Once it has waited for a tenth of the longest wait, one host keeps for it
// whatever room comes free there, so that small requests cannot pass it for ever.
// That ends after two thirds of the longest wait, so that it cannot stop them either.
// A small fleet, where they may have no other host, gives up sooner and then holds nothing for a while.
//
// Queues move when a heartbeat or a request arrives or a request leaves. None of
// those looks at every host, or at every tenant that waits.
package dispatch
