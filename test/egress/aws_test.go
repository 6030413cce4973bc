package egress

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var signatureHeader = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=AKIDSHOP/(\d{8}/mars-1/(\w+)/aws4_request), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

func awsEscape(text, kept string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~"+kept, c) >= 0 {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	return escaped.String()
}

// verify checks Signature Version 4 from its specification, sharing no code with the signer.
func verify(r *http.Request, secret string) string {
	parts := signatureHeader.FindStringSubmatch(authorization(r))
	if parts == nil {
		return "malformed: " + authorization(r)
	}
	scope, service, signed := parts[1], parts[2], strings.Split(parts[3], ";")
	body, _ := io.ReadAll(r.Body)
	payload := fmt.Sprintf("%x", sha256.Sum256(body))
	if stated := r.Header.Get("X-Amz-Content-Sha256"); service == "s3" && stated == "UNSIGNED-PAYLOAD" {
		payload = stated
	}
	// S3 escapes the path once, and the others escape what was written.
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if service == "s3" {
		path = r.URL.Path
	}
	var pairs []string
	for query, names := r.URL.Query(), slices.Sorted(maps.Keys(r.URL.Query())); len(names) > 0; names = names[1:] {
		for _, value := range slices.Sorted(slices.Values(query[names[0]])) {
			pairs = append(pairs, awsEscape(names[0], "")+"="+awsEscape(value, ""))
		}
	}
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	for name := range headers {
		if name = strings.ToLower(name); (name == "host" || strings.HasPrefix(name, "x-amz-")) && !slices.Contains(signed, name) {
			return name + " is not signed"
		}
	}
	lines := []string{r.Method, awsEscape(path, "/"), strings.Join(pairs, "&")}
	for _, name := range signed {
		lines = append(lines, name+":"+strings.Join(strings.Fields(strings.Join(headers.Values(name), ",")), " "))
	}
	canonical := strings.Join(append(lines, "", parts[3], payload), "\n")
	key := []byte("AWS4" + secret)
	for _, step := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != parts[4] {
		return "wrong signature for " + canonical
	}
	return "valid"
}

func TestRequestsAreSignedForAWS(t *testing.T) {
	t.Parallel()
	for _, service := range []string{"sqs", "s3"} {
		w := newWorld(t)
		secret := w.store("--aws-region=mars-1", "--aws-service="+service, "--aws-access-key-id=AKIDSHOP")
		w.HandleFunc("/aws/", func(out http.ResponseWriter, r *http.Request) { say(out, "%s\n", verify(r, secret)) })
		w.box(allow(scopeRule)).want(sh(`
			get "$SHOP/aws/a%20b/c?z=1&a=x%20y&a=b&flag"; get --http1.1 -H 'X-Amz-Meta-Note: two  words' -d Action=Send $SHOP/aws/
			head -c 200000 /dev/urandom | get -T - $SHOP/aws/blob; get "$SHOP/aws/year=2030/a+b:c"`), strings.Repeat("valid\n", 4))
		// A client that signs for itself has only its token to sign with.
		w.box(allow(tokenRule)).want(sh(`curl -sS --aws-sigv4 aws:amz:mars-1:`+service+` -u "$TOKEN:anything" -d x=1 $SHOP/aws/own`), "valid\n")
	}
}
