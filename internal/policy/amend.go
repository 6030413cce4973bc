package policy

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Amend returns a policy's text with an entry from [Rule.Entry] added to `egress.allow`, having checked
// that it means nothing else anew. It only inserts text. Where that cannot be done, as in a list that an
// alias shares, it writes the policy out again with its comments.
func Amend(text, entry string) (string, error) {
	before, err := Parse(text)
	if err != nil {
		return "", err
	}
	alone, err := Parse("egress: {allow: [" + entry + "]}")
	if err != nil {
		return "", err
	}
	if len(alone.egress.Allow) != 1 {
		return "", errors.New("the entry is not one rule")
	}
	plain, _ := Text(text) // Parse has read both.
	root, _ := policyKind.Read(plain)
	rule, _ := policyKind.Read(entry)
	for _, edit := range []func(string, *yaml.Node, string, *yaml.Node) string{inserted, rewritten} {
		amended := edit(plain, root, entry, rule)
		if strings.Contains(text, "\r\n") {
			amended = strings.ReplaceAll(amended, "\n", "\r\n")
		}
		var after *Policy
		if after, err = Parse(amended); err == nil && addsOnly(before, after, alone.egress.Allow[0]) {
			return amended, nil
		}
	}
	if err == nil {
		err = errors.New("the rule cannot be added to this text without changing its meaning")
	}
	return "", err
}

func addsOnly(before, after *Policy, rule Rule) bool {
	want, got := before.withoutLines(), after.withoutLines()
	rule.Line = 0
	allow := want.egress.Allow
	for _, want.egress.Allow = range [][]Rule{slices.Concat(allow, []Rule{rule}), slices.Concat([]Rule{rule}, allow)} {
		if reflect.DeepEqual(want, got) {
			return true
		}
	}
	return false
}

func (p Policy) withoutLines() Policy {
	e := &p.egress
	e.PublicLine, e.Presets, e.Allow, e.Deny = min(e.PublicLine, 1), slices.Clone(e.Presets), slices.Clone(e.Allow), slices.Clone(e.Deny)
	for i := range e.Presets {
		e.Presets[i].Line = 0
	}
	for _, rules := range [][]Rule{e.Allow, e.Deny} {
		for i := range rules {
			rules[i].Line = 0
		}
	}
	return p
}

// member returns the index of a key's value in a mapping's content, or -1.
func member(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if fold(mapping.Content[i].Value) == name {
			return i + 1
		}
	}
	return -1
}

func rewritten(_ string, root *yaml.Node, _ string, rule *yaml.Node) string {
	root = detached(root)
	at := root
	for _, name := range []string{"egress", "allow"} {
		if document.IsNull(at) {
			*at = yaml.Node{Kind: yaml.MappingNode, HeadComment: at.HeadComment, LineComment: at.LineComment, FootComment: at.FootComment}
		}
		if member(at, name) < 0 {
			at.Content = append(at.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, document.Nothing())
		}
		at = at.Content[member(at, name)]
	}
	if document.IsNull(at) {
		*at = yaml.Node{Kind: yaml.SequenceNode}
	} else if at.Kind != yaml.SequenceNode {
		*at = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{new(*at)}}
	}
	at.Content = append(at.Content, rule)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(root) // What a failure leaves is refused as any wrong text is.
	return out.String()
}

// detached copies a tree, in which what were aliases share their nodes.
func detached(n *yaml.Node) *yaml.Node {
	own := *n
	own.Anchor, own.Content = "", nil
	for _, child := range n.Content {
		own.Content = append(own.Content, detached(child))
	}
	return &own
}
