// Package tools decides which tools an agent may call, and with what.
//
// It owns the pack registry and the connector credentials, in a database and a
// secret store of its own, and serves them on its own port as MCP, REST and
// Connect. It reaches the sandbox layer only through the public Go SDK, with
// each caller's own key, and never runs a pack's code in its own process.
//
// A call goes through these packages:
//
//	mcpserver, handler   translate it
//	dispatch             finds the pack in registry, checks the arguments, and asks the gate
//	sandboxed, connector do it, in a sandbox or as one request
//
// call has the types that they share.
package tools
