package openapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// Bounds on the schemas inside one, all of which a model is shown.
const (
	maxInputSchemas  = 4000
	maxOutputSchemas = 1000
)

var errTooLarge = errors.New("its schema is too large")

// Options are the importer's choices. Each but Family has a default.
type Options struct {
	// Family also begins each pack's name.
	Family string
	// Server is the URL that paths are added to.
	Server string
	Risk   string
	// Secrets name a credential for each security scheme, or under "" for an operation's only one.
	Secrets map[string]string
}

// Imported is a pack that has passed [pack.Load].
type Imported struct {
	*pack.Pack
	// Notes say what it leaves out.
	Notes []string
}

// importer makes one pack.
type importer struct {
	*converter
	Options
	op *Operation
	// arguments are the input's properties.
	arguments, query, headers *yaml.Node
	required                  []string
}

// Import returns an operation as a pack, or says what a pack cannot express.
func (a *API) Import(op *Operation, options Options) (*Imported, error) {
	m := &importer{converter: a.converter(false, maxInputSchemas), Options: options, op: op, arguments: mapping(), query: mapping(), headers: mapping()}
	request, err := m.request()
	if err = cmp.Or(err, m.err); err != nil {
		return nil, err
	}
	input := set(mapping(), "type", str("object"))
	setSome(input, "properties", m.arguments)
	setSome(input, "required", strs(m.required...))
	set(input, "additionalProperties", plain("false"))
	setSome(input, "$defs", m.defs)

	manifest := m.heading()
	set(manifest, "input", input)
	output, err := m.output()
	set(manifest, "output", output)
	set(manifest, "http", request)
	var p *pack.Pack
	if err == nil {
		p, err = load(manifest)
	}
	if err != nil {
		m.notes = append(m.notes, "the reply's body is not described, since "+err.Error())
		if p, err = load(set(manifest, "output", outputOf(mapping()))); err != nil {
			return nil, err
		}
	}
	return &Imported{Pack: p, Notes: unique(m.notes)}, nil
}

func load(manifest *yaml.Node) (*pack.Pack, error) {
	var written bytes.Buffer
	encoder := yaml.NewEncoder(&written)
	encoder.SetIndent(2)
	if err := encoder.Encode(manifest); err != nil {
		return nil, err
	}
	p, err := pack.Load(pack.Files{pack.ManifestFile: written.Bytes()})
	if faults, ok := errors.AsType[pack.Faults](err); ok {
		// The line is of a file that nobody will see.
		return nil, fmt.Errorf("a pack cannot have this: %s", strings.TrimPrefix(faults[0].Key+": "+faults[0].Message, ": "))
	}
	return p, err
}

func (m *importer) heading() *yaml.Node {
	name := m.Family + "." + m.op.word
	if len(name) > pack.MaxName {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s_%x", name[:pack.MaxName-7], sum[:3])
	}
	version := strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_.+-]+`).ReplaceAllString(text(m.root, "info", "version"), "-"), "_.+-")
	description := prose(cmp.Or(text(m.op.node, "description"), m.op.Summary, m.op.Method+" "+m.op.Path), 2000)
	if !strings.HasPrefix(description, strings.TrimRight(m.op.Summary, ".")) {
		description = strings.TrimRight(m.op.Summary, ".") + ". " + description
	}
	if isTrue(m.op.node, "deprecated") {
		description = "Deprecated. " + description
	}
	manifest := set(mapping(), "name", str(name))
	set(manifest, "version", str(cmp.Or(version[:min(len(version), 64)], "1.0.0")))
	if m.op.Summary != "" {
		set(manifest, "title", str(m.op.Summary))
	}
	set(manifest, "description", str(description))
	set(manifest, "family", str(m.Family))
	return set(manifest, "risk", str(cmp.Or(m.Risk, m.op.Risk)))
}

func (m *importer) request() (*yaml.Node, error) {
	if !slices.Contains(pack.Methods(), m.op.Method) {
		return nil, fmt.Errorf("%s is never sent, since it echoes credentials", m.op.Method)
	}
	server, err := m.server()
	if err != nil {
		return nil, err
	}
	if err := m.security(); err != nil {
		return nil, err
	}
	path, err := m.parameters()
	if err != nil {
		return nil, err
	}
	key, body, err := m.body()
	if err != nil {
		return nil, err
	}
	if media, _ := jsonContent(m.successes()...); media != "" {
		set(m.headers, "Accept", str(pack.Literal(media)))
	}
	request := set(set(mapping(), "method", str(m.op.Method)), "url", str(pack.Literal(server)+path))
	setSome(request, "query", m.query)
	setSome(request, "headers", m.headers)
	if body != nil {
		set(request, key, body)
	}
	return request, nil
}

var variable = regexp.MustCompile(`\{[^{}]*\}`)

// server returns the operation's first with https, or else its first.
func (m *importer) server() (string, error) {
	var urls []string
	for _, holder := range []*yaml.Node{m.op.node, m.op.item, m.root} {
		for _, server := range items(holder, "servers") {
			urls = append(urls, variable.ReplaceAllStringFunc(text(server, "url"), func(name string) string {
				return cmp.Or(text(server, "variables", strings.Trim(name, "{}"), "default"), name)
			}))
		}
		if urls != nil {
			break
		}
	}
	if m.Server != "" {
		urls = []string{m.Server}
	} else if urls == nil {
		return "", errors.New("the description names no server; give one with --server")
	}
	server := urls[max(0, slices.IndexFunc(urls, func(url string) bool { return strings.HasPrefix(url, "https://") }))]
	if err := CheckServer(server); err != nil {
		return "", fmt.Errorf("its server %w; give another with --server", err)
	}
	if len(urls) > 1 {
		m.notes = append(m.notes, fmt.Sprintf("of %d servers it calls %s; --server chooses another", len(urls), server))
	}
	return strings.TrimRight(server, "/"), nil
}

// CheckServer says why no pack can call a server. Its error reads on from the URL, which may hold a login.
func CheckServer(server string) error {
	u, err := url.Parse(server)
	if err != nil || strings.ContainsAny(server, "?#{}") {
		return errors.New("is not a URL such as https://api.tickets.example/v1")
	}
	_, _, err = pack.Origin(u)
	return err
}

// successes returns the replies with a status of 2xx.
func (m *importer) successes() (replies []*yaml.Node) {
	responses := document.Get(m.op.node, "responses")
	for status, reply := range document.Pairs(responses) {
		if strings.HasPrefix(status.Value, "2") {
			// One that cannot be read has no content, and so may be anything.
			reply, _ = m.resolve(reply)
			replies = append(replies, reply)
		}
	}
	return replies
}

// jsonContent returns the first JSON media type of requests or replies, and its schema.
func jsonContent(holders ...*yaml.Node) (media string, schema *yaml.Node) {
	for _, suffix := range []string{"application/json", "json"} {
		for _, holder := range holders {
			for key, content := range document.Pairs(document.Get(holder, "content")) {
				if name, _, _ := strings.Cut(strings.ToLower(key.Value), ";"); strings.HasSuffix(strings.TrimSpace(name), suffix) &&
					!strings.Contains(name, "*") && !strings.Contains(name, "ndjson") {
					return key.Value, document.Get(content, "schema")
				}
			}
		}
	}
	return "", nil
}

func (m *importer) output() (*yaml.Node, error) {
	c := m.API.converter(true, maxOutputSchemas)
	var bodies []*yaml.Node
	for _, reply := range m.successes() {
		_, schema := jsonContent(reply)
		if schema == nil {
			return outputOf(mapping()), nil
		}
		bodies = append(bodies, c.convert(schema))
	}
	body := mapping()
	if len(bodies) == 1 {
		body = bodies[0]
	} else {
		setSome(body, "anyOf", list(bodies...))
	}
	output := outputOf(body)
	setSome(output, "$defs", c.defs)
	return output, c.err
}

func outputOf(body *yaml.Node) *yaml.Node {
	properties := set(set(mapping(), "status", set(mapping(), "type", str("integer"))), "body", body)
	return set(set(set(mapping(), "type", str("object")), "properties", properties), "required", strs("status", "body"))
}
