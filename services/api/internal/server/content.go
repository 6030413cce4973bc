package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
)

// content serves a file's bytes as a plain HTTP body, for clients such as curl.
type content struct {
	files  handler.Files
	checks checks
}

func (c content) get(w http.ResponseWriter, r *http.Request) {
	query, offset, err := contentQuery(r, api.FileServiceReadFileProcedure, "offset", 10, 63)
	req := &v1.ReadFileRequest{SandboxId: r.PathValue("id"), Path: query.Get("path"), User: query.Get("user"), Offset: offset}
	if err == nil {
		err = c.checks(req)
	}
	body := &contentBody{w: w}
	if err == nil {
		err = c.files.ReadContent(r.Context(), req, body)
	}
	body.end(r, err)
}

func (c content) put(w http.ResponseWriter, r *http.Request) {
	query, mode, err := contentQuery(r, api.FileServiceWriteFileProcedure, "mode", 8, 32)
	header := &v1.UploadHeader{SandboxId: r.PathValue("id"), Path: query.Get("path"), User: query.Get("user"), Mode: uint32(mode)}
	if err == nil {
		err = c.checks(header)
	}
	var info *v1.FileInfo
	if err == nil {
		info, err = c.files.WriteContent(r.Context(), header, r.Body)
	}
	var reply []byte
	if err == nil {
		reply, err = publicport.MarshalJSON(info)
	}
	if err != nil {
		writeError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}

// contentQuery authorizes a request as procedure, and reads a query of `path`, `user` and one number.
func contentQuery(r *http.Request, procedure, numberName string, base, bits int) (url.Values, uint64, error) {
	query, err := authorizedQuery(r, procedure, "path", "user", numberName)
	if err != nil {
		return nil, 0, err
	}
	if !query.Has(numberName) {
		return query, 0, nil
	}
	number, err := strconv.ParseUint(query.Get(numberName), base, bits)
	if err != nil {
		return nil, 0, fault.Invalid(numberName, "must be a number in base %d", base)
	}
	return query, number, nil
}

// authorizedQuery authorizes a request as procedure, and reads a query that may give each known parameter once.
func authorizedQuery(r *http.Request, procedure string, known ...string) (url.Values, error) {
	if err := auth.Authorize(auth.From(r.Context()), procedure); err != nil {
		return nil, err
	}
	query, err := publicport.PlainQuery(r)
	if err != nil {
		return nil, err
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, fault.Invalid(strconv.Quote(name), "unknown parameter; this route takes %s", strings.Join(known, ", "))
		}
		if len(values) > 1 || !utf8.ValidString(values[0]) {
			return nil, fault.Invalid(name, "must be given once, as UTF-8")
		}
	}
	return query, nil
}

// contentBody labels what a sandbox wrote so that no browser renders it.
type contentBody struct {
	w http.ResponseWriter
	// kind is the content type. Default application/octet-stream.
	kind  string
	begun bool
}

func (b *contentBody) Write(data []byte) (int, error) {
	if !b.begun {
		b.begun = true
		b.w.Header().Set("Content-Type", cmp.Or(b.kind, "application/octet-stream"))
		b.w.Header().Set("X-Content-Type-Options", "nosniff")
		b.w.Header().Set("Content-Disposition", "attachment")
		b.w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	}
	return b.w.Write(data)
}

func (b *contentBody) end(r *http.Request, err error) {
	switch {
	case err == nil:
		_, _ = b.Write(nil) // An empty file gets the same header.
	case b.begun:
		// Breaking the response is the only way left to say that it is not the whole file.
		panic(http.ErrAbortHandler)
	default:
		writeError(b.w, r, err)
	}
}
