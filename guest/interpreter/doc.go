// Package interpreter keeps a sandbox's kernels, and runs cells in them.
//
//	guest ── starts ──> call (one for each run) ══ socket ══ keeper ──> kernels
//
// A call is an ordinary command that passes its arguments and variables to the keeper, and prints the
// answer. The keeper outlives calls. The guest starts it, confined like a command, so it descends from
// none of them, and the kill of a call that times out only interrupts the cell. The guest also joins
// each call to it with a socket that has no name, which nothing can remove or take over.
//
// A kernel's standard streams are pipes to the keeper, which its subprocesses and C code share. It waits for
// a receipt for each thing that it displays. So a slow reader slows a cell, and output keeps its order.
package interpreter
