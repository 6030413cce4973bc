package pack

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Reply says what a reply means. Its methods take one as an object with `status`, `headers`, `links` and `body`.
// Its zero value takes any 2xx for a success, and gives the status and the body.
type Reply struct {
	// statuses are such as `201` and `2xx`.
	statuses []string
	expect   []expected
	messages []steps
	codes    map[string]string
	// pick is [steps], [members] of picks, or an [each].
	pick any
}

// steps is a JSON pointer, in which `*` stands for each item of a list.
type steps []string

type expected struct {
	at    steps
	value any
}

// each picks members from every item of a list.
type each struct {
	of   steps
	pick members
}

var (
	statusWord = regexp.MustCompile(`^[2-5]([0-9]{2}|(?i:xx))$`)
	replyParts = []string{"body", "headers", "links", "status"}
)

func (r *reader) reply(v value) Reply {
	keys := r.keys(v, "statuses", "expect", "message", "codes", "pick")
	reply := Reply{codes: map[string]string{}}
	for _, entry := range r.limit(keys["statuses"]) {
		reply.statuses = append(reply.statuses, fold(r.word(entry, statusWord, "a status, such as 201 or 2xx")))
	}
	r.pairs(keys["expect"], func(at string, want value) {
		if want.Kind != yaml.ScalarNode {
			r.fail(want, "expected one value, found %s", document.Describe(want.Node))
		}
		reply.expect = append(reply.expect, expected{r.steps(want.atKey(), at, true), document.Scalar(want.Node)})
	})
	for _, entry := range r.limit(keys["message"]) {
		reply.messages = append(reply.messages, r.steps(entry, entry.Value, true))
	}
	r.pairs(keys["codes"], func(message string, code value) {
		reply.codes[message] = r.choice(code, "invalid_arguments", "not_found", "denied", "limit", "outcome_unknown", "failed")
	})
	if keys["pick"].isSet() {
		reply.pick = r.pick(keys["pick"], true)
		if _, isList := reply.pick.(each); isList {
			r.fail(keys["pick"].atKey(), "an output is an object; put the list under a name, as in `items: {$each: /body, id: /id}`")
		}
	}
	return reply
}

// steps reads a pointer into the whole reply, or into an item of a list.
func (r *reader) steps(v value, text string, whole bool) steps {
	path := strings.Split(strings.TrimSpace(text), "/")
	if len(path) < 2 || path[0] != "" || whole && !slices.Contains(replyParts, path[1]) {
		r.fail(v, "expected a pointer such as /body/id, /headers/etag, /links/next or /status (inside $each: /id), found %s", document.Quote(text))
		return nil
	}
	for i, step := range path {
		if path[i] = unescapeStep.Replace(step); whole && i == 2 && path[1] == "headers" {
			path[i] = strings.ToLower(path[i])
		}
	}
	return path[1:]
}

func (r *reader) pick(v value, whole bool) any {
	if v.Kind != yaml.MappingNode {
		return r.steps(v, v.Value, whole)
	}
	isList := document.Get(v.Node, "$each") != nil
	var list each
	r.pairs(v, func(name string, child value) {
		if name == "$each" {
			list.of = r.steps(child, child.Value, whole)
		} else {
			list.pick = append(list.pick, member{name, r.pick(child, whole && !isList)})
		}
	})
	if isList {
		return list
	}
	return list.pick
}

// Accepts reports whether a status is one of success.
func (r Reply) Accepts(status int) bool {
	if r.statuses == nil {
		return status/100 == 2
	}
	return slices.Contains(r.statuses, strconv.Itoa(status)) || slices.Contains(r.statuses, strconv.Itoa(status/100)+"xx")
}

// Confirms reports whether a reply has the values that a success has.
func (r Reply) Confirms(reply map[string]any) bool {
	return !slices.ContainsFunc(r.expect, func(e expected) bool {
		got, _ := e.at.follow(reply)
		return !reflect.DeepEqual(got, e.value)
	})
}

// Failure returns the service's own words for a failure, and the code that the manifest gives those, if it does.
func (r Reply) Failure(reply map[string]any) (message, code string) {
	sources := r.messages
	if sources == nil {
		sources = []steps{{"body"}}
	}
	var words []string
	for _, at := range sources {
		if found, _ := at.follow(reply); found != nil && found != "" {
			text, isText := found.(string)
			if !isText {
				encoded, _ := json.Marshal(found)
				text = string(encoded)
			}
			if words = append(words, text); code == "" {
				code = r.codes[text]
			}
		}
	}
	if words == nil && r.messages != nil {
		return Reply{}.Failure(reply)
	}
	return strings.Join(words, ": "), code
}

// Output returns the part of a reply that the manifest picks.
func (r Reply) Output(reply map[string]any) any {
	if r.pick == nil {
		return map[string]any{"status": reply["status"], "body": reply["body"]}
	}
	output, _ := picked(r.pick, reply)
	return output
}

// picked reports false for what the reply does not have.
func picked(pick, from any) (any, bool) {
	switch pick := pick.(type) {
	case steps:
		return pick.follow(from)
	case each:
		found, _ := pick.of.follow(from)
		return fromEach(found, func(item any) (any, bool) { return picked(pick.pick, item) })
	case members:
		object := map[string]any{}
		for _, m := range pick {
			if found, has := picked(m.value, from); has {
				object[m.name] = found
			}
		}
		return object, true
	}
	return nil, false
}

func fromEach(v any, take func(any) (any, bool)) (any, bool) {
	list, isList := v.([]any)
	if !isList {
		return nil, false
	}
	taken := []any{}
	for _, item := range list {
		if found, has := take(item); has {
			taken = append(taken, found)
		}
	}
	return taken, true
}

func (s steps) follow(v any) (any, bool) {
	if len(s) == 0 {
		return v, true
	}
	switch v := v.(type) {
	case map[string]any:
		if next, has := v[s[0]]; has {
			return s[1:].follow(next)
		}
	case []any:
		if s[0] == "*" {
			return fromEach(v, s[1:].follow)
		} else if i, err := strconv.Atoi(s[0]); err == nil && i >= 0 && i < len(v) {
			return s[1:].follow(v[i])
		}
	}
	return nil, false
}
