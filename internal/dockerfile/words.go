package dockerfile

import "strings"

const (
	// maxExpandedBytes keeps a value that doubles at each instruction from filling the memory.
	maxExpandedBytes = 128 << 10
	maxNesting       = 16
)

// Assignment is one variable of an ENV or an ARG.
type Assignment struct {
	Name, Value string
	// HasValue is false for an ARG without a default.
	HasValue bool
}

// Assignments reads an ENV or an ARG.
func (in Instruction) Assignments(scope map[string]string) (all []Assignment, _ error) {
	if name, rest := cutWord(in.Rest); in.Verb == "ENV" && !strings.Contains(name, "=") && rest != "" {
		value, err := Expand(rest, scope)
		return []Assignment{{name, value, true}}, err
	}
	words, err := (&lexer{text: in.Rest, scope: scope}).words()
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if name == "" && scope != nil || !hasValue && in.Verb == "ENV" {
			return nil, problem("%s takes NAME=value, not %.40q", in.Verb, word)
		}
		all = append(all, Assignment{name, value, hasValue})
	}
	return all, err
}

// Words returns an instruction's arguments without their quotes, and with variables replaced.
func (in Instruction) Words(scope map[string]string) (words []string, _ error) {
	if in.List == nil {
		return (&lexer{text: in.Rest, scope: scope}).words()
	}
	for _, item := range in.List {
		word, err := Expand(item, scope)
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return words, nil
}

// Expand reads all of text as one word.
func Expand(text string, scope map[string]string) (string, error) {
	return (&lexer{text: text, scope: scope}).until("")
}

// lexer takes quotes, backslashes, $NAME, ${NAME}, ${NAME:-default} and ${NAME:+other} as a shell does.
type lexer struct {
	text          string
	scope         map[string]string
	depth, filled int
}

func (l *lexer) words() (words []string, _ error) {
	const spaces = " \t\n"
	for {
		if l.text = strings.TrimLeft(l.text, spaces); l.text == "" {
			return words, nil
		}
		word, err := l.until(spaces)
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
}

// until reads up to the end, or to one of stops outside of quotes.
func (l *lexer) until(stops string) (string, error) {
	var word strings.Builder
	var quote byte
	for l.text != "" && (quote != 0 || strings.IndexByte(stops, l.text[0]) < 0) {
		c := l.text[0]
		switch l.text = l.text[1:]; {
		case c == quote && quote != 0:
			quote = 0
		case quote == '\'':
			word.WriteByte(c)
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == '\\' && l.text != "" && (quote == 0 || strings.IndexByte(`"$\`, l.text[0]) >= 0):
			word.WriteByte(l.text[0])
			l.text = l.text[1:]
		case c == '$':
			value, err := l.variable()
			if l.filled += len(value); err != nil {
				return "", err
			} else if l.filled > maxExpandedBytes {
				return "", problem("its variables come to more than %d KiB", maxExpandedBytes>>10)
			}
			word.WriteString(value)
		default:
			word.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", problem("a quote (%c) is not closed", quote)
	}
	return word.String(), nil
}

func (l *lexer) take(prefix string) (found bool) {
	l.text, found = strings.CutPrefix(l.text, prefix)
	return found
}

// variable reads what follows a dollar sign.
func (l *lexer) variable() (string, error) {
	braced := l.take("{")
	rest := strings.TrimLeft(l.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
	name := l.text[:len(l.text)-len(rest)]
	value, isSet := l.scope[name]
	switch l.text = rest; {
	case !braced && name == "":
		return "$", nil
	case !braced, name != "" && l.take("}"):
		return value, nil
	}
	if l.take(":") {
		isSet = value != ""
	}
	orElse := l.take("-")
	if l.depth++; name == "" || !orElse && !l.take("+") || l.depth > maxNesting {
		return "", problem("only $NAME, ${NAME}, ${NAME:-default} and ${NAME:+other} are supported")
	}
	other, err := l.until("}")
	if l.depth--; err == nil && !l.take("}") {
		err = problem("${%s is not closed", name)
	}
	switch {
	case orElse && isSet:
		return value, err
	case orElse || isSet:
		return other, err
	}
	return "", err
}
