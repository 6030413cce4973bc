package policy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

func shape(t *testing.T, text string) *hostv1.Shape {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	s := fleet.DefaultShape("process")
	s.Files, s.Syscalls = p.Files(), p.Syscalls("code")
	return s
}

func inUTF16(order binary.ByteOrder, text string) string {
	encoded, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(encoded)
}

var emptyPolicies = []string{
	"", "\n", "# nothing\n", "---\n", "{}", "null", "\ufeff", "files:\nsyscalls:\n",
	"files: {root: read-only, deny: []}\nsyscalls: {profile: code, allow: [{name: read, reason: habit}]}",
}

func TestAnEmptyPolicyUsesTheDefaultPool(t *testing.T) {
	for _, text := range emptyPolicies {
		if got := shape(t, text); fleet.PoolKey(got) != fleet.PoolKey(fleet.DefaultShape("process")) {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

const plain = `files:
  root: scratch
  deny: [/Keys/, /é😀]
  read: [/usr]
  write: []
syscalls:
  profile: tool
  allow:
    - {name: listen, reason: serve}
    - {name: ptrace, reason: debug}
`

var sameAsPlain = map[string]string{
	"plain":             plain,
	"a mark and CRLF":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
	"UTF-16LE":          inUTF16(binary.LittleEndian, "\ufeff"+plain),
	"UTF-16BE":          inUTF16(binary.BigEndian, "\ufeff"+plain),
	"UTF-16, unmarked":  inUTF16(binary.LittleEndian, plain),
	"document markers":  "---\n" + plain + "---\n",
	"other letter case": strings.NewReplacer("files", "Files", "root", "ROOT", "scratch", "Scratch", "tool", "TOOL", "name: ptrace", "Name: PTrace").Replace(plain),
	"JSON with tabs": "\t{\n\t\"files\": {\n\t\t\"root\":\"scratch\", \"deny\": [\"\\/Keys\\/\", \"/\\u00e9\\ud83d\\ude00\"], \"read\": \"/usr\", \"write\": []},\n" +
		`"syscalls": {"profile": "tool", "allow": [{"name": "listen", "reason": "a"}, {"name": "ptrace", "reason": "b"}]}}`,
	"other order, repeats and aliases": `
syscalls: {allow: [{name: ptrace, reason: &why needed}, &l {name: listen, reason: *why}, *l, {name: read, reason: x}], profile: tool}
files: {write: [], read: /usr/**, deny: [/é😀, /Keys, //tmp/../Keys/**], root: scratch}`,
}

func TestEveryFormMeansTheSame(t *testing.T) {
	files := &hostv1.FileRules{ScratchRoot: true, Deny: []string{"/Keys/", "/é😀"}, LimitRead: true, Read: []string{"/usr"}, LimitWrite: true}
	syscalls := &hostv1.SyscallRules{Profile: "tool", Allow: []string{"listen", "ptrace"}}
	for name, text := range sameAsPlain {
		if got := shape(t, text); !proto.Equal(got.Files, files) || !proto.Equal(got.Syscalls, syscalls) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if text, err := Text(sameAsPlain["UTF-16LE"]); text != plain {
		t.Errorf("Text gives %q, %v", text, err)
	}
}

func TestAdditionsAreRelativeToTheProfileInForce(t *testing.T) {
	p, err := Parse("syscalls: {allow: {name: listen, reason: serve}}")
	if err != nil {
		t.Fatal(err)
	}
	if tool, code := p.Syscalls("tool"), p.Syscalls("code"); tool.Profile != "tool" || len(tool.Allow) != 1 || len(code.Allow) != 0 {
		t.Errorf("got %v and %v", tool, code)
	}
}

func TestPathsNearALimitAreAccepted(t *testing.T) {
	files := shape(t, `files: {deny: [/process, /device, "/tmp/a b"], read: /**, write: [/dev/shm/x, /home/user/, /outputs/**]}`).Files
	if got := fmt.Sprint(files.Deny, files.Read, files.Write); got != "[/device /process /tmp/a b] [/] [/dev/shm/x /home/user /outputs]" {
		t.Error(got)
	}
	shape(t, rules(MaxRules))
	shape(t, "#"+strings.Repeat("x", MaxBytes-1))
}

func rules(n int) string { return "files:\n  deny:\n" + strings.Repeat("    - /a\n", n) }

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

var refused = []struct{ text, want string }{
	{"file: {}", `line 1: unknown key "file"; the nearest is "files"`},
	{"files:\n  deyn: [/a]", `line 2: files: unknown key "deyn"; the nearest is "deny"`},
	{"{\n\t\"files\": {\n\t\t\"wrote\": []}}", `line 3: files: unknown key "wrote"; the nearest is "write"`},
	{"risk: [deplyo]", `risk: "deplyo" is neither a risk (write, billing, deploy, pii) nor the ` + "`token_scope`" + ` of a rule in this policy; the nearest is "deploy"`},
	{"risk: shop:charges\negress: {allow: {host: a.example, token_scope: 'shop:charge'}}", `the nearest is "shop:charge"`},
	{"risk: shop:charge\negress: {allow: {host: 1.2.3.4, token_scope: 'shop:charge'}}", "is an IP address"},
	{"risk: [Read]", "`read` never stops at the gate"},
	{"risk: deploy, billing", "several entries"},
	{"risk: [{a: b}]", "expected a risk or a scope"},
	{"limits: {write: 1}", `the nearest is "writes"`},
	{"limits: {writes: -1}", "limits.writes: expected a whole number from 0 to 1000000000"},
	{"limits: {writes: 1000000001}", "expected a whole number"},
	{"limits:\n  requests: 1,000", "in digits only"},
	{"limits: {writes: 1.000}", "in digits only"},
	{"limits: {upload_mib: 0.5}", "expected a whole number"},
	{"limits:\n  writes:", "found nothing"},
	{"policy.yaml", `found "policy.yaml"`},
	{"files: [/a]", "found a list"},
	{"files: {root: writable}", `files.root: expected read-only or scratch, found "writable"`},
	{"files: {root: typo, write: /opt}", "files.root: expected"},
	{"files:\n  read:\n  # - /usr", "line 2: files.read: has no value"},
	{"files: {deny: [[/a]]}", "expected a path, found a list"},
	{"files: {deny: ''}", "expected a path, found nothing"},
	{"files: {deny: etc/passwd}", "must be an absolute path"},
	{"files: {deny: ~/.ssh}", "the home folder is /home/user"},
	{"files: {deny: /etc/*.conf}", "is a pattern"},
	{"files: {deny: /a/**/b}", "is a pattern"},
	{`files: {deny: "/a\0b"}`, "holds a NUL"},
	{`{"files": {"deny": "/a\u0000"}}`, "holds a NUL"},
	{`files: {deny: "/a "}`, "ends with a space"},
	{`files: {deny: /workspace\key}`, "backslash"},
	{"files:\n  deny: /a, /b", "several paths"},
	{"files:\n  deny:\n    /a\n    /b", "several paths"},
	{"files: {deny: /" + strings.Repeat("a", 256) + "}", "255 bytes"},
	{"files: {deny: " + strings.Repeat("/a", 2048) + "}", "4095 bytes"},
	{"files: {deny: [/]}", "denying / cannot be enforced"},
	{"files: {deny: /tmp/../**}", "denying / cannot be enforced"},
	{"files: {deny: /proc}", "needs /proc"},
	{"files: {deny: /tmp/../dev/null}", "needs /dev"},
	{"files: {deny: /.glovebox/guest}", "needs /.glovebox"},
	{"files: {write: /workspaces}", "set `root: scratch`"},
	{"files: {write: /tmp/..}", "set `root: scratch`"},
	{"files: {write: /inputs/a, root: scratch}", "always read-only"},
	{"syscalls: {profile: strict}", "expected code or tool"},
	{"syscalls: {allow: ptrace}", "expected a name with its reason"},
	{"syscalls: {allow: [{name: ptrace}]}", "needs a `reason`"},
	{"syscalls: {allow: [{name: ptrace, reason: ' '}]}", "syscalls.allow.reason: expected why"},
	{"syscalls: {allow: [{reason: x}]}", "needs the `name`"},
	{"// exported today\n{\"files\":{\"deny\":\"/a\"}}", "line 1: comments start with #"},
	{"files:\n  deny:\n    - /etc/passwd,\n    - /a", `line 3: files.deny: "/etc/passwd," ends with a separator`},
	{"files: {deny: /home/$USER/.ssh}", "holds a variable"},
	{"files: {deny: /etc/pass\u00adwd}", "invisible"},
	{"files: {deny: /etc/passwd\u200e}", "invisible"},
	{"syscalls: {allow: [{name: отладка, reason: x}]}", "man 2 syscalls"},
	{"syscalls: {allow: [{name: ptrase, reason: x}]}", `the nearest is "ptrace"`},
	{"syscalls: {allow: [{name: Mount, reason: x}]}", "mount can never be allowed"},
	{"files: {}\nFILES: {}", `line 2: the key "FILES" is already set on line 1`},
	{`{"files": {"deny": [], "deny": []}}`, "already set"},
	{"files: {}\n---\nsyscalls: {}", "line 2: a second document"},
	{"files: {<<: {root: scratch}}", "merge keys"},
	{"files: {deny: !!binary L2E=}", "has no meaning"},
	{"files: &a {deny: *a}", "refers to itself"},
	{strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nested more than"},
	{aliasBomb(), "aliases make the policy too large"},
	{rules(MaxRules + 1), "line 1003: the policy has more than 1000 rules"},
	{rules(MaxRules) + "nonsense: 1\nsyscalls: {allow: {name: ptrace, reason: x}}", "more than 1000 rules"},
	{strings.Repeat("#", MaxBytes+1), "limit of 256 KiB"},
	{"files:\n\tdeny: [/a]", "line 2: YAML cannot be indented with tabs"},
	{"```yaml\nfiles: {}\n```", "line 1: remove the Markdown code fence"},
	{"// mine\n{\"files\": {}}", "line 1: comments start with #"},
	{"files:\n  root:\u00a0scratch\n  deny: /a", "line 2: replace the no-break space"},
	{"files:\n  deny: [/a", "not valid YAML or JSON"},
	{"files:\n  deny: /caf\xe9", "line 2: byte 0xe9 is not UTF-8"},
	{"files: {}\n\x00", "line 2: remove the control character U+0000"},
	{"\xff\xfef\x00i", "damaged UTF-16"},
}

func TestEachFaultIsNamedOnce(t *testing.T) {
	for _, c := range refused {
		p, err := Parse(c.text)
		var faults Errors
		if p != nil || !errors.As(err, &faults) || len(faults) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", document.Quote(c.text), err, c.want)
		}
	}
}

func TestAllFaultsComeAtOnceByLine(t *testing.T) {
	_, err := Parse("files:\r\n  write: [/opt]\r\n  deny:\r\n  - a\r\n  - /proc\r\nsyscalls:\r\n  profil: code\r\n")
	var faults Errors
	errors.As(err, &faults)
	var got []string
	for _, fault := range faults {
		got = append(got, fmt.Sprint(fault.Line, " ", fault.Key))
	}
	if want := "2 files.write, 4 files.deny, 5 files.deny, 7 syscalls"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestTheDocumentedExamplesParse(t *testing.T) {
	page, err := os.ReadFile("../../docs/policy.md")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("no examples", err)
	}
	for _, example := range examples {
		if text := string(example[1]); !strings.HasPrefix(text, "# A ceiling") {
			shape(t, text)
		} else if _, err := ParseCeiling(text); err != nil {
			t.Error(err)
		}
	}
}
