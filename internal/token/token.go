// Package token names the stand-ins that a sandbox holds in place of secrets.
//
// A token carries no authority, and so need not be secret: egress knows a
// sandbox by the channel that a request came on, and swaps only that sandbox's own.
package token

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// Prefix begins every token.
const Prefix = "gbxt_"

// Pattern matches the token of any sandbox.
var Pattern = regexp.MustCompile(Prefix + `[0-9a-f]{40}`)

// For returns a sandbox's token for a scope.
func For(sandboxID, scope string) string {
	sum := sha256.Sum256([]byte(sandboxID + "\n" + scope))
	return Prefix + hex.EncodeToString(sum[:20])
}
