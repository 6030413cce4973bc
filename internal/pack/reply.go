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
	b := &budget{left: maxSteps}
	return !slices.ContainsFunc(r.expect, func(e expected) bool {
		got, _ := b.follow(e.at, reply)
		return b.left < 0 || !reflect.DeepEqual(got, e.value)
	})
}

// Failure returns the service's own words for a failure, and the code that the manifest gives those, if it does.
func (r Reply) Failure(reply map[string]any) (message, code string) {
	sources := r.messages
	if sources == nil {
		sources = []steps{{"body"}}
	}
	var words []string
	b := &budget{left: maxPickSteps}
	for _, at := range sources {
		if found, _ := b.picked(at, reply); found != nil && found != "" && b.left >= 0 {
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

// An output has up to about 16 MiB, however often a manifest picks the same part.
const (
	maxPickSteps  = 2 * maxSteps
	pickedPerStep = 8
)

// Output returns the part of a reply that the manifest picks, unless that is too large.
func (r Reply) Output(reply map[string]any) (output any, fits bool) {
	if r.pick == nil {
		return map[string]any{"status": reply["status"], "body": reply["body"]}, true
	}
	b := &budget{left: maxPickSteps}
	output, _ = b.picked(r.pick, reply)
	return output, b.left >= 0
}

// picked reports false for what the reply does not have.
func (b *budget) picked(pick, from any) (any, bool) {
	if !b.spend(1) {
		return nil, false
	}
	switch pick := pick.(type) {
	case steps:
		found, has := b.follow(pick, from)
		return found, has && b.weighs(found, pickedPerStep)
	case each:
		found, _ := b.follow(pick.of, from)
		return b.fromEach(found, func(item any) (any, bool) { return b.picked(pick.pick, item) })
	case members:
		object := map[string]any{}
		for _, m := range pick {
			if found, has := b.picked(m.value, from); b.left < 0 {
				break
			} else if has && b.spend(len(m.name)/pickedPerStep) {
				object[m.name] = found
			}
		}
		return object, true
	}
	return nil, false
}

func (b *budget) fromEach(v any, take func(any) (any, bool)) (any, bool) {
	list, isList := v.([]any)
	if !isList || !b.spend(len(list)/namesPerStep) {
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

func (b *budget) follow(s steps, v any) (any, bool) {
	if len(s) == 0 {
		return v, true
	}
	switch v := v.(type) {
	case map[string]any:
		if next, has := v[s[0]]; has {
			return b.follow(s[1:], next)
		}
	case []any:
		if s[0] == "*" {
			return b.fromEach(v, func(item any) (any, bool) { return b.follow(s[1:], item) })
		} else if i, err := strconv.Atoi(s[0]); err == nil && i >= 0 && i < len(v) {
			return b.follow(s[1:], v[i])
		}
	}
	return nil, false
}
