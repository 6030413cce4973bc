package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Pin is the SHA-256 of a root's public key, in hex. It outlasts the root's certificate.
type Pin string

// PinOf returns the pin of a root.
func PinOf(root *x509.Certificate) Pin {
	sum := sha256.Sum256(root.RawSubjectPublicKeyInfo)
	return Pin(hex.EncodeToString(sum[:]))
}

// Token lets a host join, and tells it which API is the real one.
type Token struct {
	Secret string
	Pin    Pin
}

var tokenPattern = regexp.MustCompile(`^gbxh_([0-9a-f]{64})_([0-9a-f]{64})$`)

// NewToken returns a token of the cell that has root.
func NewToken(root *x509.Certificate) Token {
	var raw [32]byte
	_, _ = rand.Read(raw[:]) // It never returns an error.
	return Token{hex.EncodeToString(raw[:]), PinOf(root)}
}

// ParseToken is the reverse of [Token.Text]. Its error does not quote text.
func ParseToken(text string) (Token, error) {
	parts := tokenPattern.FindStringSubmatch(text)
	if parts == nil {
		return Token{}, errors.New("that is not a whole token from `glovebox host token`")
	}
	return Token{parts[1], Pin(parts[2])}, nil
}

// Text is the token as its holder keeps it, with a prefix for secret scanners.
func (t Token) Text() string { return "gbxh_" + t.Secret + "_" + string(t.Pin) }

// Hash is what is stored of the token.
func (t Token) Hash() []byte {
	sum := sha256.Sum256([]byte(t.Secret))
	return sum[:]
}

// JoinID is the [Holder]'s of the host that spends the token. It is no secret.
func (t Token) JoinID() string { return hex.EncodeToString(t.Hash()[:16]) }

// ErrOtherCell means that a server is not the API of a token's cell.
var ErrOtherCell = errors.New("it is not the peer port of the API that made this token")

// TLS returns the settings of a client that has no certificate yet, and speaks only to the API of the token's cell.
func (t Token) TLS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: string(API),
		// The root arrives with the server's chain, so the whole check is made below.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			root := slices.IndexFunc(chain, func(c *x509.Certificate) bool { return PinOf(c) == t.Pin })
			// The first is the only one whose key the server has shown that it holds, and it must be signed.
			if root < 1 {
				return ErrOtherCell
			}
			if err := verify(chain, API, chain[root]); err != nil {
				return fmt.Errorf("%w: %w", ErrOtherCell, err)
			}
			return nil
		},
	}
}
