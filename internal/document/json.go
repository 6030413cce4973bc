package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// readJSON builds YAML nodes from valid JSON. The YAML parser would refuse
// some of it: leading tabs, `\/`, and characters escaped as surrogate pairs.
func readJSON(text string) (*yaml.Node, *Error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var (
		document     yaml.Node
		open         = []*yaml.Node{&document}
		line, offset = 1, 0
		column       = 0
	)
	for len(open) > 1 || len(document.Content) == 0 {
		token, err := decoder.Token()
		if err != nil {
			return nil, FaultAt(line, "not valid JSON: %v", err)
		}
		end := int(decoder.InputOffset())
		read := text[offset:end]
		line, offset = line+strings.Count(read, "\n"), end
		if at := strings.LastIndexByte(read, '\n'); at >= 0 {
			column, read = 0, read[at+1:]
		}
		column += utf8.RuneCountInString(read)

		// The column is that of the token's end, which for an object or a list is its bracket.
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: column}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
		case nil:
			n.Tag = "!!null"
		default:
			n.Value = fmt.Sprint(token)
			if _, isString := token.(string); isString {
				n.Tag = "!!str"
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	return document.Content[0], nil
}
