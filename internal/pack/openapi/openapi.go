// Package openapi turns operations of an OpenAPI 3 description into `http` packs.
//
// It reads one file and fetches nothing. Beyond the list of paths, it looks only at what
// a chosen operation refers to, so a fault elsewhere in a large description does no harm.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// MaxBytes is the size of the largest description.
const MaxBytes = 64 << 20

var kind = document.Kind{Noun: "description", MaxBytes: MaxBytes, MaxDepth: 256, Foreign: true}

// API is one description.
type API struct {
	Operations []*Operation
	root       *yaml.Node
	// old is set for 3.0, whose schemas are a dialect of their own.
	old bool
}

// Operation is one method on one path.
type Operation struct {
	// ID is its operationId, or else its method and path.
	ID      string `json:"id"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	Summary string `json:"summary"`
	// Risk is the one that it gets unless another is chosen.
	Risk       string `json:"risk"`
	node, item *yaml.Node
	// word ends its pack's name, and is no other operation's.
	word string
}

// Read reads YAML or JSON.
func Read(content []byte) (*API, error) {
	root, fault := kind.Read(string(content))
	if fault != nil {
		return nil, fault
	}
	merge(root)
	version := text(root, "openapi")
	switch {
	case document.Get(root, "swagger") != nil:
		return nil, errors.New("it is Swagger 2.0; convert it to OpenAPI 3 first")
	case version == "":
		return nil, errors.New("it is not an OpenAPI description, which has a key such as `openapi: 3.1.0`")
	case !regexp.MustCompile(`^3\.[01]($|\.)`).MatchString(version):
		return nil, fmt.Errorf("it is OpenAPI %s; only 3.0 and 3.1 are read", document.Quote(version))
	}
	api := &API{root: root, old: strings.HasPrefix(version, "3.0")}
	for path, item := range document.Pairs(document.Get(root, "paths")) {
		if strings.HasPrefix(path.Value, "x-") {
			continue
		}
		item, err := api.resolve(item)
		if err != nil {
			return nil, fmt.Errorf("the path %s: %w", document.Quote(path.Value), err)
		}
		for key, node := range document.Pairs(item) {
			if method := strings.ToUpper(key.Value); slices.Contains(pack.Methods(), method) || method == "TRACE" {
				api.Operations = append(api.Operations, operation(method, path.Value, node, item))
			}
		}
	}
	if len(api.Operations) == 0 {
		return nil, errors.New("it has no operation under `paths`")
	}
	taken := map[string]bool{}
	for _, op := range api.Operations {
		word := cmp.Or(snake(op.ID), snake(op.Method+" "+op.Path))
		op.word = word
		for n := 2; taken[op.word]; n++ {
			op.word = word + "_" + strconv.Itoa(n)
		}
		taken[op.word] = true
	}
	return api, nil
}

func operation(method, path string, node, item *yaml.Node) *Operation {
	op := &Operation{ID: cmp.Or(text(node, "operationId"), method+" "+path), Method: method, Path: path, Risk: "write", node: node, item: item}
	if op.Summary = strings.Join(strings.Fields(prose(text(node, "summary"), 190)), " "); pack.IsSafe(method) {
		op.Risk = "read"
	}
	return op
}

// Find returns the operation with an id, or with a method and path such as "POST /tickets".
func (a *API) Find(name string) (*Operation, error) {
	method, path, _ := strings.Cut(strings.TrimSpace(name), " ")
	var ids []string
	var found []*Operation
	for _, op := range a.Operations {
		if ids = append(ids, op.ID); op.ID == name || strings.EqualFold(op.Method, method) && op.Path == strings.TrimSpace(path) {
			found = append(found, op)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no operation %s; the nearest is %s", document.Quote(name), document.Quote(document.Nearest(name, ids)))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d operations have the id %s; name one as in %s", len(found), document.Quote(name), document.Quote(found[0].Method+" "+found[0].Path))
}

// Family is a name for the API, from its title.
func (a *API) Family() string {
	filler := regexp.MustCompile(`^(api|apis|rest|open|openapi|swagger|official|the|s|web|http|v?[0-9].*)$`)
	title := strings.Fields(nonWord.ReplaceAllString(strings.ToLower(text(a.root, "info", "title")), " "))
	title = slices.DeleteFunc(title, filler.MatchString)
	family := strings.Join(title[:min(len(title), 2)], "_")
	return cmp.Or(family[:min(len(family), 24)], "api")
}

var (
	nonWord   = regexp.MustCompile(`[^A-Za-z0-9]+`)
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
)

// snake writes any name as lower-case words with underscores.
func snake(name string) string {
	name = wordBreak.ReplaceAllString(name, "$1$3 $2$4")
	return strings.ToLower(strings.Join(strings.Fields(nonWord.ReplaceAllString(name, " ")), "_"))
}

// target returns what a reference points at.
func (a *API) target(ref string) (*yaml.Node, error) {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil, fmt.Errorf("%s is not a pointer into this file, and nothing is fetched; bundle the description into one file", document.Quote(ref))
	}
	n := a.root
	for step := range strings.SplitSeq(pointer, "/") {
		if plain, err := url.PathUnescape(step); err == nil {
			step = plain
		}
		if i, err := strconv.Atoi(step); err == nil && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
			n = n.Content[i]
		} else if n = document.Get(n, strings.NewReplacer("~1", "/", "~0", "~").Replace(step)); n == nil {
			return nil, fmt.Errorf("%s points at nothing", document.Quote(ref))
		}
	}
	return n, nil
}

// resolve follows references until there is none. It takes nil.
func (a *API) resolve(n *yaml.Node) (_ *yaml.Node, err error) {
	for range 32 {
		ref := text(n, "$ref")
		if ref == "" {
			return n, nil
		}
		if n, err = a.target(ref); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s leads only to other references", document.Quote(text(n, "$ref")))
}
