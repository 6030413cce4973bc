package credential

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

const (
	// maxHashedBody is the largest body that egress reads to sign. S3 takes larger ones unhashed.
	maxHashedBody = 8 << 20

	hashHeader = "X-Amz-Content-Sha256"
	unsigned   = "UNSIGNED-PAYLOAD"
)

// statedHash matches what a client may say of its body, and the server then checks.
var statedHash = regexp.MustCompile(`^([0-9a-f]{64}|UNSIGNED-PAYLOAD|STREAMING-UNSIGNED-PAYLOAD-TRAILER)$`)

var unescaped = regexp.MustCompile(`[^%/]+`)

// Prepare reads what filling the slot will need of the body.
func (m *Message) Prepare(slot *Slot) error {
	stated := m.request.Header.Get(hashHeader)
	switch signing := slot.Binding.Aws; {
	case signing == nil:
	case statedHash.MatchString(stated):
		m.payloadHash = stated
	case stated != "":
		return errors.New("a body that is signed chunk by chunk cannot be signed again; turn off payload signing in the client")
	case signing.Service == "s3":
		m.payloadHash = unsigned
	default:
		if err := m.hold(maxHashedBody); err != nil {
			return err
		} else if m.body == nil {
			return fmt.Errorf("a body that egress signs can have at most %d MiB, unless the request states its %s", maxHashedBody>>20, hashHeader)
		}
		sum := sha256.Sum256(m.body)
		m.payloadHash = hex.EncodeToString(sum[:])
	}
	return nil
}

// sign replaces any signature that the request has.
func (m *Message) sign(out *http.Request, signing *egressv1.AwsSigning, leased *egressv1.Credential) error {
	for _, name := range []string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token"} {
		out.Header.Del(name)
	}
	isS3 := signing.Service == "s3"
	if isS3 {
		out.Header.Set(hashHeader, m.payloadHash)
	}
	// The signer drops a query that it cannot parse, which would change the request.
	if _, err := url.ParseQuery(out.URL.RawQuery); err != nil {
		return fmt.Errorf("the query cannot be signed: %w", err)
	}
	// Only headers that reach the server as they are can be signed.
	path, _, _ := strings.Cut(out.URL.RequestURI(), "?")
	if isS3 {
		// S3 checks the path with every reserved byte escaped, however it was written.
		path = unescaped.ReplaceAllStringFunc(path, func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") })
		if out.URL.RawPath = path; out.URL.Opaque != "" {
			out.URL.Opaque = path
		}
	}
	signed := &http.Request{Method: out.Method, Host: out.Host, Header: http.Header{}, URL: &url.URL{
		Scheme: out.URL.Scheme, Host: out.URL.Host, Opaque: "//" + out.URL.Host + path, RawQuery: out.URL.RawQuery,
	}}
	for name, values := range out.Header {
		if strings.HasPrefix(name, "X-Amz-") || name == "Content-Type" || name == "Content-Md5" {
			signed.Header[name] = values
		}
	}
	keys := aws.Credentials{AccessKeyID: leased.AwsAccessKeyId, SecretAccessKey: leased.Value, SessionToken: leased.AwsSessionToken}
	// A new signer each time: one caches derived keys by the key's id, which tenants choose.
	signer := sigv4.NewSigner(func(o *sigv4.SignerOptions) { o.DisableURIPathEscaping = isS3 })
	if err := signer.SignHTTP(out.Context(), keys, signed, m.payloadHash, signing.Service, signing.Region, time.Now()); err != nil {
		return errors.New("the request cannot be signed")
	}
	for name, values := range signed.Header {
		out.Header[name] = values
	}
	out.Host, out.URL.RawQuery = signed.Host, signed.URL.RawQuery
	return nil
}
