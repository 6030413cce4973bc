// Package previews serves the HTTP servers in sandboxes to browsers and programs.
//
// All that a sandbox answers is hostile. So each preview has an origin of its own, on a port
// apart from the API's, and nothing that admits a request goes on to the sandbox.
// A request acts as a key, and reaches its sandbox only through [compute.Ports].
package previews
