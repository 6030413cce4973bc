package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	heading = "name: words.count\nversion: 1.10\ndescription: Counts.\nrisk: read\n"
	schemas = "input: {type: object, properties: {url: {type: string}, n: {type: integer}}}\noutput: {type: object}\n"
	program = "run: {command: [python3, -c, pass]}\n"
	// plain has 8 lines.
	plain = heading + "family: words\n" + schemas + program
)

func mustLoad(t testing.TB, files Files) *Pack {
	t.Helper()
	p, err := Load(files)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func manifestOf(text string) Files { return Files{ManifestFile: []byte(text)} }

// refuses wants exactly one fault, so that none drags others after it.
func refuses(t *testing.T, files Files, want string) {
	t.Helper()
	p, err := Load(files)
	if faults, _ := errors.AsType[Faults](err); p != nil || len(faults) > 1 || err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.300q\n got: %v\nwant: %s", files, err, want)
	}
}

func TestManifestIsReadWithItsDefaults(t *testing.T) {
	p := mustLoad(t, manifestOf(plain))
	got := p.Manifest
	got.Input, got.Output = nil, nil
	want := Manifest{
		Name: "words.count", Version: "1.10", Description: "Counts.", Family: "words", Risk: "read",
		Timeout: time.Minute, Run: &Run{Command: []string{"python3", "-c", "pass"}},
	}
	if !reflect.DeepEqual(got, want) || ToolName(p.Name) != "words_count" || p.Secrets() != nil {
		t.Errorf("got %+v", got)
	}
	if p := mustLoad(t, manifestOf(plain+"memory_mib: 1024.0")); p.MemoryMiB != 1024 {
		t.Error(p.MemoryMiB)
	}
	if got := string(p.Input.JSON); got != `{"type":"object","properties":{"url":{"type":"string"},"n":{"type":"integer"}}}` {
		t.Errorf("the properties lost their order: %s", got)
	}
}

func TestManifestMeansTheSameHoweverItWasSaved(t *testing.T) {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := mustLoad(t, manifestOf(plain))
	for _, text := range []string{
		"\ufeff" + plain, string(wide), "---\n" + plain + "...\n", strings.TrimSpace(plain),
		strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), strings.ReplaceAll(plain, "\n", "  \n\n"),
		strings.NewReplacer("risk: read", "Risk: READ", "command", "Command").Replace(plain),
		"{\n\t\"name\": \"words.count\", \"version\": \"1.10\", \"description\": \"Counts.\", \"risk\": \"read\", \"family\": \"words\",\n" +
			`"input": ` + string(want.Input.JSON) + `, "output": {"type": "object"}, "run": {"command": ["python3", "-c", "pass"]}}`,
	} {
		got := mustLoad(t, manifestOf(text))
		if string(got.Input.JSON) != string(want.Input.JSON) || !reflect.DeepEqual(got.Run, want.Run) || got.Risk != want.Risk || got.Version != want.Version {
			t.Errorf("%q gave %+v", text, got.Manifest)
		}
	}
}

var refusedManifests = []struct{ text, want string }{
	{plain + "trsut: code", `pack.yaml: line 9: unknown key "trsut"; the nearest is "trust"`},
	{plain + "risk: write", `line 9: the key "risk" is already set on line 4`},
	{plain + "Risk: write", `line 9: the key "Risk" is already set on line 4`},
	{plain + "---\nrisk: write", "a second document"},
	{plain + "title: \xe9", "line 9: byte 0xe9 is not UTF-8"},
	{plain + `title: "a\U000E0041"`, "remove the invisible character U+E0041"},
	{plain + "timeout: 60", `timeout: expected a time with its unit`},
	{plain + "timeout: 2h", `from 1s to 1h`},
	{plain + "memory_mib: 1GB", "a whole number from 16"},
	{plain + "trust: none", "expected one of read-only, api, code, untrusted, strict"},
	{plain + "hints: {read_only: true, destructive: true}", "is not read-only"},
	{plain + "policy: {limits: {writes: 5}}", "policy.limits: belongs to a task's policy"},
	{plain + "policy: {Risk: [deploy]}", "belongs to a task's policy"},
	{plain + "target: {argument: n, hosts: [a.example]}", "`argument` must name a string"},
	{plain + "target: {argument: url}", "`hosts` is missing"},
	{plain + "target: {argument: url, hosts: [10.0.0.1, a.example]}", "is an IP address"},
	{plain + "target: {argument: url, hosts: a.example, methods: []}", "target.methods: is empty"},
	{plain + "policy: {files: {deny: [" + strings.Repeat("/a,", 257) + "]}}", "more than 256 entries"},
	{plain + "http: {}", "a pack does one thing"},
	{plain + "title: &a [*a]", "an alias refers to itself"},
	{plain + "# " + strings.Repeat("x", maxManifestBytes), "larger than the limit of 512 KiB"},
	{"# Nothing yet.\n", "the manifest is empty"},
	{plain + "hints:\n\tread_only: true", "line 10: YAML cannot be indented with tabs"},
	{strings.Replace(plain, "family: words", "family: Words", 1), "one word in lower-case ASCII"},
	{"- name: a", "expected `key: value` pairs, found a list"},
	{strings.Replace(plain, "risk: read\n", "", 1), "line 1: `risk` is missing"},
	{strings.Replace(plain, "family: words\n", "", 1), "`family` is missing"},
	{strings.Replace(plain, "words.count", "Words Count", 1), "is not a pack's name"},
	{strings.Replace(plain, "words.count", strings.Repeat("w", 65), 1), "at most 64 characters"},
	{strings.Replace(plain, "url:", "idempotency_key:", 1), "the tool layer adds the argument"},
	{strings.Replace(plain, program, "", 1), "say what a call does"},
	{strings.Replace(plain, program, "handler: python.run", 1), "only a built-in pack has one"},
	{strings.Replace(plain, program, "run: {command: python3 main.py}", 1), "no shell reads it"},
	{strings.Replace(plain, "pass", `"echo ${arg:url}"`, 1), "an argument is never part of a command"},
	{strings.Replace(plain, "pass", `"${vault:key}"`, 1), "a credential never enters a sandbox"},
	{strings.Replace(plain, "pass", "/inputs/pack/main.py", 1), `the pack has no file "main.py"`},
	{strings.Replace(plain, "pass", "pack.yaml", 1), "write /inputs/pack/pack.yaml"},
}

func TestFaultsOfAManifestNameTheirLineAndCause(t *testing.T) {
	for _, c := range refusedManifests {
		refuses(t, manifestOf(c.text), c.want)
	}
	if _, err := Load(manifestOf("trust: none\n" + plain + "x: 1")); err == nil || len(strings.Split(err.Error(), "\n")) != 2 {
		t.Errorf("faults were not reported together: %v", err)
	}
	if p, err := LoadBuiltIn(manifestOf(strings.Replace(plain, program, "handler: python.run", 1))); err != nil || p.Handler != "python.run" {
		t.Error(p, err)
	}
}

func TestAddedPacksOfOfflineFamiliesHaveNoNetwork(t *testing.T) {
	for _, family := range offline {
		base := heading + "family: " + family + "\n" + schemas
		mustLoad(t, manifestOf(base+program+"policy: {egress: {default: deny}, files: {root: scratch}}"))
		for _, network := range []string{
			program + "policy: {egress: {default: public}}", program + "POLICY: {Egress: {Allow: {host: a.example}}}",
			program + "policy: {egress: {presets: pip}}", program + "target: {argument: url, hosts: a.example}",
			"http: {method: GET, url: 'https://a.example/'}",
		} {
			refuses(t, manifestOf(base+network), "has a network")
		}
		// Nor by bringing a family.yaml of its own.
		refuses(t, Files{ManifestFile: []byte(heading + schemas + program), FamilyFile: []byte("name: " + family + "\npolicy: {egress: {presets: [pip]}}")}, "has a network")
	}
}

func TestFolderHasItsFamilysFilesAndNothingHidden(t *testing.T) {
	tree := fstest.MapFS{
		"words/family.yaml": {Data: []byte("name: words")}, "words/shared.py": {}, "words/.env": {}, "words/other/pack.yaml": {},
		"words/count/pack.yaml": {Data: []byte(plain)}, "words/count/lib/a.py": {},
		"words/count/.git/config": {}, "words/count/lib/__pycache__/a.pyc": {},
		"alone/key.txt": {}, "alone/count/pack.yaml": {},
	}
	for dir, want := range map[string][]string{"words/count": {"family.yaml", "lib/a.py", "pack.yaml", "shared.py"}, "alone/count": {"pack.yaml"}} {
		if files, err := ReadFolder(tree, dir); err != nil || !slices.Equal(files.Paths(), want) {
			t.Errorf("%s: %v, %v", dir, files.Paths(), err)
		}
	}
	link := &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../alone/key.txt")}
	for _, c := range []struct {
		name string
		file *fstest.MapFile
		want string
	}{
		{"words/count/key", link, "is a link"}, {"words/key", link, "is a link"},
		{"words/count/pipe", &fstest.MapFile{Mode: fs.ModeNamedPipe}, "special file"},
		{"words/count/shared.py", &fstest.MapFile{}, "both the pack and its family"},
		{"words/lib", &fstest.MapFile{}, "both a file and a folder"},
		{"words/count/big", &fstest.MapFile{Data: make([]byte, MaxBytes)}, "limit of 4 MiB"},
	} {
		tree[c.name] = c.file
		if _, err := ReadFolder(tree, "words/count"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.name, err)
		}
		delete(tree, c.name)
	}
}

func TestFilesFromAnywhereStayInsideThePack(t *testing.T) {
	for _, name := range []string{"../a", "/etc/a", "a/../b", "a//b", "a/", "", ".", `a\b`, ".a", "a/__pycache__/b", "a\nb", "a\u202eb", "\xff", strings.Repeat("a", 256), "pack.yaml/a"} {
		if _, err := Load(Files{ManifestFile: []byte(plain), name: nil}); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	files := manifestOf(plain)
	for i := range MaxFiles {
		files[fmt.Sprint("f", i)] = nil
	}
	refuses(t, files, "more than 128 files")
	delete(files, "f0")
	mustLoad(t, files)
}

func TestDigestCoversEachPathAndByte(t *testing.T) {
	listing := fmt.Sprintf("%x  a\n%x  pack.yaml\n", sha256.Sum256([]byte("bc")), sha256.Sum256([]byte(plain)))
	want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(listing)))
	for i, files := range []Files{{"a": []byte("bc")}, {"ab": []byte("c")}, {"a": []byte("bd")}, {"a": []byte("bc"), "b": nil}, {"a": []byte("bc"), FamilyFile: nil}} {
		files[ManifestFile] = []byte(plain)
		if got := mustLoad(t, files).Digest; (got == want) != (i == 0) {
			t.Errorf("%v: %s", files.Paths(), got)
		}
	}
}

// FuzzLoad checks that any manifest gives either faults with lines, or a pack that can take a call.
func FuzzLoad(f *testing.F) {
	f.Add(everyPlace, "hosts: '*'")
	f.Add(heading+schemas+program+"policy: {egress: {allow: {host: a.shop.example, methods: GET}}}", wideFamily)
	for _, c := range refusedManifests {
		if len(c.text) < 1000 {
			f.Add(c.text, "")
		}
	}
	f.Fuzz(func(t *testing.T, manifest, family string) {
		files := manifestOf(manifest)
		if family != "" {
			files[FamilyFile] = []byte(family)
		}
		p, err := Load(files)
		if err != nil {
			if faults, _ := errors.AsType[Faults](err); len(faults) == 0 || faults[0].Line < 1 || faults[0].File == "" || !utf8.ValidString(err.Error()) {
				t.Fatalf("unusable error %#v", err)
			}
			return
		}
		arguments := map[string]any{"id": "a", "url": []any{"b"}}
		p.Input.Fill(arguments)
		p.Input.Validate(arguments)
		if p.HTTP != nil {
			if r, _ := p.HTTP.Request(arguments, nil); r != nil && r.URL.Hostname() != p.HTTP.Host {
				t.Fatalf("a request to %s", r.URL)
			}
			p.HTTP.Reply.Output(map[string]any{"body": arguments})
		}
	})
}

func TestNoPartOfASchemaHidesText(t *testing.T) {
	for _, part := range []string{`properties: {"a\U000E0041": {}}`, `examples: [{a: "\U000E0041"}]`, `$comment: "\u202e"`, `x-note: "\u200b"`, `description: "\u2062"`} {
		refuses(t, manifestOf(heading+"family: a\noutput: {type: object}\ninput: {type: object, "+part+"}\n"+program), "remove the invisible character")
	}
}
