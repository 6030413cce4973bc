// Package firecracker runs machines with Firecracker, under its jailer.
//
// A guest that breaks out of its machine controls the Firecracker process, and with it all in
// the jail. So root follows no link there, opens only what it has examined, and bounds what it reads.
package firecracker
