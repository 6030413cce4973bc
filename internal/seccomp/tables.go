package seccomp

import (
	"bytes"
	"embed"
	"fmt"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed tables/*.yaml
var tableFiles embed.FS

// action is what a filter returns to the kernel.
type action uint32

const (
	actionKill  action = 0x80000000 // the whole process
	actionErrno action = 0x00050000 // plus the number; the call does not run
	actionAllow action = 0x7fff0000

	actionENOSYS = actionErrno | 38
)

// actions has Linux's error numbers, which package syscall lacks on other systems.
var actions = map[string]action{
	"kill":         actionKill,
	"allow":        actionAllow,
	"pretend":      actionErrno,
	"EPERM":        actionErrno | 1,
	"ENOSYS":       actionENOSYS,
	"EOPNOTSUPP":   actionErrno | 95,
	"EAFNOSUPPORT": actionErrno | 97,
}

// UnmarshalText reads an action by its name.
func (a *action) UnmarshalText(name []byte) error {
	var ok bool
	if *a, ok = actions[string(name)]; !ok {
		return fmt.Errorf("unknown action %q", name)
	}
	return nil
}

type group struct {
	Reason string
	Calls  []string
}

type profileFile struct {
	Extends string
	Allow   []group
}

type probe struct {
	group `yaml:",inline"`
	Errno action
}

type argumentRule struct {
	group `yaml:",inline"`
	Cases []struct {
		When []condition
		Then action
	}
	Otherwise action
}

// condition tests one argument in one of three ways. The maps' keys are only for the reader.
type condition struct {
	Arg     uint32
	Is      map[string]uint32
	HasAny  map[string]uint32 `yaml:"has_any"`
	NotNull bool              `yaml:"not_null"`
}

// tables are the embedded files, by the name of the call.
type tables struct {
	profiles  map[string]map[string]bool
	probes    map[string]action
	forbidden map[string]string // to the reason
	arguments map[string]*argumentRule
}

var loadTables = sync.OnceValue(func() tables {
	t := tables{
		profiles:  map[string]map[string]bool{},
		probes:    map[string]action{},
		forbidden: map[string]string{},
		arguments: map[string]*argumentRule{},
	}
	for _, profile := range Profiles() {
		t.profiles[profile] = map[string]bool{}
		for name := profile; name != ""; {
			file := readTable[profileFile](name)
			for _, g := range file.Allow {
				index(t.profiles[profile], g, true)
			}
			name = file.Extends
		}
	}
	for _, p := range readTable[[]probe]("probes") {
		index(t.probes, p.group, p.Errno)
	}
	for _, g := range readTable[[]group]("forbidden") {
		index(t.forbidden, g, g.Reason)
	}
	for _, rule := range readTable[[]*argumentRule]("arguments") {
		index(t.arguments, rule.group, rule)
	}
	return t
})

// readTable and index panic on a mistake, because the tables are part of the
// program and a misspelt entry must not become a silent gap.
func readTable[T any](name string) (table T) {
	text, err := tableFiles.ReadFile("tables/" + name + ".yaml")
	if err == nil {
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		err = decoder.Decode(&table)
	}
	if err != nil {
		panic(fmt.Sprintf("seccomp: table %s: %v", name, err))
	}
	return table
}

func index[T any](into map[string]T, g group, value T) {
	for _, name := range g.Calls {
		if _, repeated := into[name]; repeated || !known(name) || g.Reason == "" {
			panic(fmt.Sprintf("seccomp: %s is repeated, unknown or has no reason", name))
		}
		into[name] = value
	}
}
