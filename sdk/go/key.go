package glovebox

import "strings"

// Key returns the secret that the client sends, wherever it was found.
func (c *Client) Key() string { return strings.TrimPrefix(c.transport.authorization, "Bearer ") }
