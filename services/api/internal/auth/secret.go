package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// NewSecret returns the secret of a new key: a prefix for secret scanners, and 256 random bits.
func NewSecret() string {
	var raw [32]byte
	_, _ = rand.Read(raw[:]) // It never returns an error.
	return "gbx_" + hex.EncodeToString(raw[:])
}

// Hash is what is stored of a secret. Secrets are random, so a slow hash would add nothing.
func Hash(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }
