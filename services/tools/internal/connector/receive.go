package connector

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// maxReplyBytes bounds a body, as it comes and once it is decompressed.
const maxReplyBytes = 4 << 20

var errTooLarge = errors.New("too large")

// receive makes the call's result or its error of the last reply.
func (e *exchange) receive(ctx context.Context, r *pack.Request, reply *http.Response) (*call.Result, *call.Error) {
	answered := fmt.Sprintf("%s answered %s", r.URL.Hostname(), strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status))))
	if e.status < http.StatusOK {
		return nil, call.Errorf(call.Failed, "%s, which was not asked for", answered)
	}
	content, err := readAtMost(reply.Body)
	if err != nil && !errors.Is(err, errTooLarge) {
		failure := e.broke(ctx, r, err)
		failure.Message += fmt.Sprintf("; its reply had begun with status %d", e.status)
		return nil, failure
	} else if err == nil {
		content, err = decompress(content, strings.Join(reply.Header.Values("Content-Encoding"), ","))
	}
	if errors.Is(err, errTooLarge) {
		return nil, call.Errorf(call.Limit, "%s, with more than the limit of %d MiB", answered, maxReplyBytes>>20).With(call.Done)
	} else if err != nil {
		return nil, call.Errorf(call.Failed, "%s, but %v", answered, err).With(call.Done)
	}

	e.scrubber.needles.Header(reply.Header)
	headers := e.headers(reply.Header)
	body, media := e.body(content, reply.Header.Get("Content-Type"))
	if media != nil && e.scrubber.holds(string(media[0].Data)) {
		return nil, call.Errorf(call.Failed, "%s, but its reply holds the credential in a form that cannot be masked", answered).With(call.Done)
	}
	whole := map[string]any{"status": json.Number(strconv.Itoa(e.status)), "headers": headers, "links": links(headers), "body": body}
	result := &call.Result{Media: media, Status: uint32(e.status)}
	switch rules := e.http.Reply; {
	case e.http.AnyHost() && e.status != http.StatusUnauthorized && e.status != http.StatusTooManyRequests:
		// Those two must be errors, since a result would be given to every repeat.
		result.Output = map[string]any{"status": whole["status"], "url": r.URL.String(), "headers": headers, "body": body}
	case !rules.Accepts(e.status) || !rules.Confirms(whole):
		return nil, e.refused(answered, whole, headers)
	default:
		var fits bool
		if result.Output, fits = rules.Output(whole); !fits {
			return nil, call.Errorf(call.Limit, "%s, but what the pack picks from its reply is too large", answered).With(call.Done)
		}
	}
	return result, nil
}

func readAtMost(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, maxReplyBytes+1))
	if len(content) > maxReplyBytes {
		return nil, errTooLarge
	}
	return content, err
}

func decompress(content []byte, encoding string) ([]byte, error) {
	switch encoding = strings.ToLower(strings.TrimSpace(encoding)); {
	case len(content) == 0, encoding == "", encoding == "identity":
		return content, nil
	case encoding != "gzip" && encoding != "x-gzip":
		return nil, errors.New("its reply is compressed in a way that was not asked for, and cannot be checked")
	}
	plain, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = readAtMost(plain)
	}
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, errors.New("its reply is damaged gzip")
	}
	return content, err
}

// headers leaves out cookies, which are credentials too, and what no longer describes the body.
func (e *exchange) headers(header http.Header) map[string]any {
	headers := map[string]any{}
	for name, values := range header {
		switch name = strings.ToLower(name); name {
		case "set-cookie", "set-cookie2", "connection", "content-encoding", "content-length":
		default:
			headers[name] = e.scrubber.text(strings.ToValidUTF8(strings.Join(values, ", "), "\ufffd"))
		}
	}
	return headers
}

var link = regexp.MustCompile(`<([^>]*)>[^<]*?;\s*(?i:rel)="?([^";,]+)`)

// links gives the URLs of the Link header by their relations, such as `next`.
func links(headers map[string]any) map[string]any {
	written, _ := headers["link"].(string)
	found := map[string]any{}
	for _, match := range link.FindAllStringSubmatch(written, 32) {
		for relation := range strings.FieldsSeq(match[2]) {
			found[relation] = match[1]
		}
	}
	return found
}

// body returns a reply's content as a JSON value, as text, or else as media.
func (e *exchange) body(content []byte, contentType string) (any, []*toolsv1.Media) {
	if len(content) == 0 {
		return nil, nil
	}
	e.scrubber.needles.Mask(content)
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	text := content

	if encoding, _ := charset.Lookup(parameters["charset"]); encoding != nil {
		if decoded, err := encoding.NewDecoder().Bytes(content); err == nil {
			text = decoded
		}
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !strings.HasPrefix(mediaType, "text/") && !strings.HasSuffix(mediaType, "json") && (!utf8.Valid(text) || bytes.ContainsRune(text, 0)) {
		return nil, []*toolsv1.Media{{Name: "body", MediaType: cmp.Or(e.scrubber.text(mediaType), "application/octet-stream"), Data: content}}
	}
	// Many a server calls its JSON text, or nothing at all.
	text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	if start := bytes.TrimSpace(text); strings.HasSuffix(mediaType, "json") || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		if value, err := pack.Decode(text); err == nil {
			return e.scrubber.value(value), nil
		}
	}
	return e.scrubber.text(string(text)), nil
}

var statusCodes = map[int]call.Code{
	http.StatusBadRequest: call.InvalidArguments, http.StatusUnprocessableEntity: call.InvalidArguments,
	http.StatusUnauthorized: call.Denied, http.StatusForbidden: call.Denied,
	http.StatusNotFound: call.NotFound, http.StatusGone: call.NotFound,
	http.StatusTooManyRequests: call.Limit, http.StatusRequestEntityTooLarge: call.Limit,
}

// refused is the error of a reply that is no success.
func (e *exchange) refused(answered string, whole, headers map[string]any) *call.Error {
	words, named := e.http.Reply.Failure(whole)
	failure := &call.Error{Code: cmp.Or(call.Code(named), statusCodes[e.status], call.Failed), Message: answered, Effect: call.Done}
	switch {
	case named == string(call.Denied), named == string(call.Limit):
		// They are this service's 401 and 429.
		failure.Effect = call.Again
	case named != "":
	case e.write && (e.status == http.StatusBadGateway || e.status == http.StatusGatewayTimeout):
		failure.Code = call.OutcomeUnknown
	case !e.write && e.status >= http.StatusBadGateway && e.status <= http.StatusGatewayTimeout:
		failure.Code = call.Unavailable
	}
	if e.http.Reply.Accepts(e.status) {
		failure.Message += ", but not with a success"
	}
	for _, name := range []string{"location", "retry-after"} {
		if value, has := headers[name].(string); has {
			failure.Message += fmt.Sprintf(" (%s: %s)", name, document.Shorten(value, 300))
		}
	}
	if words != "" {
		failure.Message += ": " + document.Shorten(strings.Join(strings.Fields(words), " "), 1000)
	}
	return failure
}
