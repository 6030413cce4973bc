package pack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// IdempotencyArgument is the argument that the tool layer adds to risky packs, and that no pack may have of its own.
const IdempotencyArgument = "idempotency_key"

// Risks returns the risks, from the lowest to the highest.
func Risks() []string { return []string{"read", "write", "billing", "deploy", "pii"} }

var (
	packName   = regexp.MustCompile(`^[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*$`)
	familyName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	version    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$`)
)

const expectedFamily = "one word in lower-case ASCII, such as tickets"

// MaxName is the longest name that MCP's clients take for a tool.
const MaxName = 64

// CheckName says why no pack can have a name.
func CheckName(name string) error {
	if !packName.MatchString(name) || len(name) > MaxName {
		return fmt.Errorf("%s is not a pack's name, which is lower-case words joined by dots, such as tickets.create, in at most %d characters", document.Quote(name), MaxName)
	}
	return nil
}

// ToolName is a pack's name over MCP.
func ToolName(packName string) string { return strings.ReplaceAll(packName, ".", "_") }

// Load checks a pack's files, which it keeps. What is wrong inside a manifest is a [Faults].
func Load(files Files) (*Pack, error) { return load(files, &reader{}) }

// LoadBuiltIn is [Load] for a pack that is part of Glovebox, and so may have a handler.
func LoadBuiltIn(files Files) (*Pack, error) { return load(files, &reader{builtIn: true}) }

func load(files Files, r *reader) (*Pack, error) {
	if err := files.check(); err != nil {
		return nil, err
	}
	if _, ok := files[ManifestFile]; !ok {
		return nil, fmt.Errorf("the pack has no %s", ManifestFile)
	}
	p := &Pack{Files: files, Digest: files.digest()}
	kin := r.family(files)
	if root := r.open(files, ManifestFile); root.isSet() {
		r.manifest(root, kin, p)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return p, nil
}

// Secrets returns the names of the connector credentials in the manifest, in order.
func (p *Pack) Secrets() []string {
	if p.HTTP == nil {
		return nil
	}
	return slices.Clone(p.HTTP.secrets)
}

func (r *reader) manifest(root value, kin *family, p *Pack) {
	keys := r.keys(root, slices.Concat(settingKeys,
		[]string{"name", "version", "title", "description", "family", "risk", "input", "output", "hints", "run", "http", "handler"})...)
	if document.IsNull(root.Node) {
		r.fail(root, "the manifest is empty; `glovebox pack new` writes one to start from")
	}
	if root.Kind != yaml.MappingNode {
		return
	}
	r.require(root, keys, map[string]string{
		"name": "tickets.create", "version": "1.0.0", "description": "Files a ticket.", "risk": "read",
		"input": "{type: object}", "output": "{type: object}",
	})
	m := &p.Manifest
	if m.Name = r.text(keys["name"], "a name, such as tickets.create"); m.Name != "" {
		if err := CheckName(m.Name); err != nil {
			r.fail(keys["name"], "%v", err)
		}
	}
	m.Version = r.word(keys["version"], version, "a version, such as 1.0.0")
	m.Title, m.Description = r.prose(keys["title"], 200), r.prose(keys["description"], 8<<10)
	m.Family = r.familyOf(root, keys, kin)
	m.Risk = r.choice(keys["risk"], Risks()...)
	m.Input, m.Output = r.schema(keys["input"]), r.schema(keys["output"])
	if _, has := m.Input.argument(IdempotencyArgument); has {
		r.fail(keys["input"].atKey(), "the tool layer adds the argument %s itself; give this one another name", IdempotencyArgument)
	}

	kinds := slices.DeleteFunc([]value{keys["run"], keys["http"], keys["handler"]}, func(v value) bool { return !v.isSet() })
	switch {
	case len(kinds) == 0:
		r.fail(root.atKey(), "say what a call does, with `run` for a program or `http` for a request")
	case len(kinds) > 1:
		r.fail(kinds[1].atKey(), "a pack does one thing, and this one already has `%s`", kinds[0].key)
	case keys["run"].isSet():
		m.Run = r.run(keys["run"], p.Files)
	case keys["http"].isSet():
		m.HTTP = r.http(keys["http"], m.Input)
	case r.builtIn:
		m.Handler = r.word(keys["handler"], packName, "a handler's name")
	default:
		r.fail(keys["handler"].atKey(), "only a built-in pack has one; use `run` or `http`")
	}
	r.settle(m, keys, kin)

	if hints := keys["hints"]; hints.isSet() {
		set := r.keys(hints, "read_only", "destructive", "idempotent")
		m.Hints = Hints{ReadOnly: r.flag(set["read_only"]), Destructive: r.flag(set["destructive"]), Idempotent: r.flag(set["idempotent"])}
		if m.Hints.ReadOnly && (m.Hints.Destructive || slices.Contains([]string{"write", "billing", "deploy"}, m.Risk)) {
			r.fail(set["read_only"], "a pack that is destructive, or at risk write, billing or deploy, is not read-only")
		}
	} else if m.HTTP != nil {
		m.Hints = m.HTTP.hints(m.Risk)
	}
}

func (r *reader) familyOf(root value, keys map[string]value, kin *family) string {
	name := r.word(keys["family"], familyName, expectedFamily)
	switch {
	case kin == nil || kin.name == "":
		r.require(root, keys, map[string]string{"family": "tickets"})
		return name
	case name != "" && name != kin.name:
		r.fail(keys["family"], "is %q, but %s names %q", name, FamilyFile, kin.name)
	}
	return cmp.Or(name, kin.name)
}

// prose reads text for a model. An admin who reviews it must see all that the model will.
func (r *reader) prose(v value, most int) string {
	text := r.text(v, "some text")
	if len(text) > most {
		r.fail(v, "is longer than the limit of %d bytes", most)
	}
	if at := strings.IndexFunc(text, IsHidden); at >= 0 {
		r.fail(v, "remove the invisible character %U", []rune(text[at:])[0])
	}
	return text
}

// IsHidden reports whether a character can carry text that a reviewer does not see, or reorder what they do.
func IsHidden(c rune) bool {
	return document.IsControl(c) && c != '\n' && c != '\t' || isInvisible(c)
}

// isInvisible leaves out the joiners and marks that some languages and emoji are spelled with.
func isInvisible(c rune) bool {
	return c >= 0xe0000 && c <= 0xe0fff || unicode.Is(unicode.Bidi_Control, c) && c >= 0x202a ||
		c == 0x200b || c >= 0x2060 && c <= 0x2064 || c == 0xfeff
}

// visible holds every name and value in a schema to [isInvisible], since a model is shown them all.
func (r *reader) visible(v value) {
	if at := strings.IndexFunc(v.Value, isInvisible); at >= 0 {
		r.fail(v, "remove the invisible character %U", []rune(v.Value[at:])[0])
	}
	for _, child := range v.Content {
		r.visible(value{Node: child, file: v.file, key: v.key})
	}
}

func (r *reader) run(v value, files Files) *Run {
	keys := r.keys(v, "command")
	r.require(v, keys, map[string]string{"command": "[python3, " + Folder + "/main.py]"})
	command := keys["command"]
	if command.isSet() && command.Kind == yaml.ScalarNode && strings.ContainsAny(strings.TrimSpace(command.Value), " \n") {
		r.fail(command, "expected a list, as in [python3, %s/main.py]; no shell reads it", Folder)
		return &Run{}
	}
	var run Run
	for i, entry := range r.limit(command) {
		word := entry.Value
		name, isOwn := strings.CutPrefix(word, Folder+"/")
		switch {
		case entry.Kind != yaml.ScalarNode || i == 0 && document.IsBlank(entry.Node):
			r.fail(entry, "expected a program or one of its arguments, found %s", document.Describe(entry.Node))
		case strings.Contains(word, "\x00"):
			r.fail(entry, "a command cannot hold a NUL")
		case strings.Contains(word, "${arg:"):
			r.fail(entry, "an argument is never part of a command; the program reads them from /inputs/arguments.json")
		case strings.Contains(word, "${vault:"):
			r.fail(entry, "a credential never enters a sandbox; use an `http` pack, or `token_scope` in the policy")
		case isOwn && !strings.ContainsAny(name, " \n") && !files.has(name):
			r.fail(entry, "the pack has no file %s", document.Quote(name))
		case i > 0 && strings.Contains(word, ".") && files.has(word):
			r.fail(entry, "a command does not start in the pack's folder; write %s/%s", Folder, word)
		}
		run.Command = append(run.Command, word)
	}
	return &run
}

// has reports whether name is a file or a folder.
func (f Files) has(name string) bool {
	name = strings.TrimSuffix(name, "/")
	return name == "" || slices.ContainsFunc(f.Paths(), func(file string) bool { return file == name || strings.HasPrefix(file, name+"/") })
}
