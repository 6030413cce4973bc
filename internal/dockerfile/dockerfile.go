// Package dockerfile reads the single-stage Dockerfiles that templates are built from.
package dockerfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Scratch is the FROM of a template that begins with no files.
const Scratch = "scratch"

const maxInstructions = 200

// File is a Dockerfile whose instructions are all known and well formed.
type File struct {
	From string
	// Args are those declared before FROM, with their values.
	Args         map[string]string
	Instructions []Instruction
}

// Instruction is one of those after FROM.
type Instruction struct {
	// Line is where it begins, from 1. Among steps, it is the step's number.
	Line int
	// Text is all of it, on one line.
	Text string
	// Verb is in upper case.
	Verb  string
	Flags map[string]string
	// Rest is what follows the flags, and List is that as a JSON array, or nil if it is none.
	Rest string
	List []string
}

// Error says what is wrong with an instruction.
type Error struct{ Reason string }

func (e *Error) Error() string { return e.Reason }

func problem(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// flagsOf lists the flags of each verb that is supported.
var flagsOf = map[string][]string{
	"FROM": {"platform"}, "RUN": nil, "COPY": {"chown", "chmod", "link"}, "ADD": {"chown", "chmod", "link"},
	"ENV": nil, "ARG": nil, "USER": nil, "WORKDIR": nil, "SHELL": nil, "CMD": nil, "ENTRYPOINT": nil,
	// These only describe an image.
	"LABEL": nil, "EXPOSE": nil, "MAINTAINER": nil,
}

// instead says what to do without a verb that is not supported.
var instead = map[string]string{
	"HEALTHCHECK": "give the template a ready check instead",
	"VOLUME":      "a sandbox writes to /workspace, /tmp and /home/user, or anywhere under `files.root: scratch`",
	"ONBUILD":     "put its instruction in the Dockerfile that needs it",
	"STOPSIGNAL":  "a sandbox's processes are killed when it ends",
}

var (
	hereDocument    = regexp.MustCompile(`(^|\s)<<-?["']?[A-Za-z_]\w*["']?(\s|$)`)
	escapeDirective = regexp.MustCompile("(?i)^#\\s*escape\\s*=\\s*`")
)

// Parse reads a Dockerfile. args are values for its ARGs, which FROM may use.
func Parse(text string, args map[string]string) (*File, error) {
	file := &File{Args: map[string]string{}}
	var pending strings.Builder
	begun, lines := 0, strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, " \t\r")
		trimmed := strings.TrimSpace(line)
		if begun == 0 && escapeDirective.MatchString(trimmed) {
			return nil, fmt.Errorf("line %d: the escape directive is not supported; continue lines with a backslash", i+1)
		}
		goesOn := true
		if trimmed != "" && trimmed[0] != '#' {
			if pending.Len() == 0 {
				begun = i + 1
			}
			line, goesOn = strings.CutSuffix(line, `\`)
			pending.WriteString(line)
		}
		if pending.Len() > 0 && (!goesOn || i == len(lines)-1) {
			if err := file.add(begun, pending.String(), args); err != nil {
				return nil, fmt.Errorf("line %d: %w", begun, err)
			}
			pending.Reset()
		}
	}
	if file.From == "" {
		return nil, problem("it has no FROM")
	}
	return file, nil
}

// ParseSteps reads one instruction from each step, which may have several lines.
func ParseSteps(from string, steps []string) (*File, error) {
	file := &File{From: from}
	for i, step := range steps {
		if err := file.add(i+1, step, nil); err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return file, nil
}

func (f *File) add(line int, text string, args map[string]string) error {
	in, err := parseInstruction(text)
	switch in.Line = line; {
	case err != nil:
		return err
	case in.Verb == "FROM" && f.From != "":
		return problem("a second FROM begins another stage, and only one is supported; build the image elsewhere and import it")
	case in.Verb == "FROM":
		words, err := in.Words(f.Args)
		if err != nil {
			return err
		} else if len(words) != 1 && (len(words) != 3 || !strings.EqualFold(words[1], "AS")) || words[0] == "" {
			return problem("FROM takes one template or image")
		}
		f.From = words[0]
	case f.From != "" && len(f.Instructions) == maxInstructions:
		return problem("a build may have %d instructions", maxInstructions)
	case f.From != "":
		f.Instructions = append(f.Instructions, in)
	case in.Verb != "ARG":
		return problem("only ARG may come before FROM")
	default:
		declared, err := in.Assignments(f.Args)
		for _, a := range declared {
			if given, ok := args[a.Name]; ok {
				f.Args[a.Name] = given
			} else if a.HasValue {
				f.Args[a.Name] = a.Value
			}
		}
		return err
	}
	return nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexAny(text, " \t\n"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func parseInstruction(text string) (in Instruction, err error) {
	verb, rest := cutWord(text)
	in = Instruction{Text: strings.Join(strings.Fields(text), " "), Verb: strings.ToUpper(verb), Flags: map[string]string{}}
	allowed, supported := flagsOf[in.Verb]
	if advice := instead[in.Verb]; advice != "" {
		return in, problem("%s is not supported; %s", in.Verb, advice)
	} else if !supported {
		return in, problem("%.40q is not an instruction; there are FROM, RUN, COPY, ADD, ENV, ARG, USER, WORKDIR, SHELL, CMD and ENTRYPOINT", verb)
	}
	for strings.HasPrefix(rest, "--") {
		var flag string
		flag, rest = cutWord(rest)
		name, value, _ := strings.Cut(flag[2:], "=")
		if in.Flags[name] = value; !slices.Contains(allowed, name) {
			return in, problem("%s --%.40s is not supported", in.Verb, name)
		}
	}
	if in.Rest = rest; json.Unmarshal([]byte(rest), &in.List) != nil {
		in.List = nil
	}
	switch {
	case rest == "", in.Verb == "RUN" && in.List != nil && len(in.List) == 0:
		return in, problem("%s needs an argument", in.Verb)
	case strings.ContainsRune(text, 0):
		return in, problem("it must not hold a NUL byte")
	case in.Verb == "SHELL" && len(in.List) == 0:
		return in, problem(`SHELL takes a JSON array, such as ["/bin/bash", "-c"]`)
	// A step that has its lines in it leaves a here-document to the shell.
	case slices.Contains([]string{"RUN", "COPY", "ADD"}, in.Verb) && in.List == nil && !strings.Contains(rest, "\n") && hereDocument.MatchString(rest):
		return in, problem("here-documents are not supported; COPY a file from the context instead")
	case in.Verb == "ENV" || in.Verb == "ARG":
		_, err = in.Assignments(nil)
	}
	return in, err
}
