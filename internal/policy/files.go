package policy

import (
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

var (
	// writable folders are so under a read-only root.
	writable = []string{"/workspace", "/tmp", "/home/user", "/dev/shm", "/outputs", "/volumes"}
	// neverWritable folders are read-only under a scratch root too.
	neverWritable = []string{"/inputs", "/.glovebox"}
	// undeniable folders belong to the kernel and the guest, and cannot be covered by a mount.
	undeniable = []string{"/proc", "/dev", "/.glovebox"}
)

// files is the `files` section.
type files struct {
	scratchRoot           bool
	limitRead, limitWrite bool
	deny, reads, writes   []string
}

// Files returns the file rules, each list sorted and without repeats. It is never nil.
func (p *Policy) Files() *hostv1.FileRules {
	f := p.files
	return &hostv1.FileRules{
		ScratchRoot: f.scratchRoot,
		Deny:        slices.Clone(f.deny),
		LimitRead:   f.limitRead,
		Read:        slices.Clone(f.reads),
		LimitWrite:  f.limitWrite,
		Write:       slices.Clone(f.writes),
	}
}

// Trees returns what can be read and written, with the defaults spelled out, and what stays read-only inside those.
func (p *Policy) Trees() (read, write, readOnly []string) {
	f := p.files
	read, write = []string{"/"}, writable
	if f.limitRead {
		read = f.reads
	}
	if f.limitWrite {
		write = f.writes
	} else if f.scratchRoot {
		write = []string{"/"}
	}
	if slices.Contains(write, "/") {
		readOnly = neverWritable
	}
	return slices.Clone(read), slices.Clone(write), slices.Clone(readOnly)
}

func (f *files) read(r *reader, section value) {
	var deny, reads, writes []pathRule
	root := "read-only"
	r.mapping(section, fields{
		"root":  func(v value) { root = r.choice(v, "read-only", "scratch") },
		"deny":  func(v value) { deny = r.paths(v) },
		"read":  func(v value) { f.limitRead, reads = true, r.allowlist(v) },
		"write": func(v value) { f.limitWrite, writes = true, r.allowlist(v) },
	})
	f.scratchRoot = root == "scratch"
	f.deny = denials(r, deny)
	for _, rule := range reads {
		f.reads = append(f.reads, rule.path)
	}
	for _, rule := range writes {
		if folder := within(rule.path, neverWritable); folder != "" {
			r.fail(rule.at, "%s cannot be made writable: %s is always read-only", document.Quote(rule.path), folder)
		} else if root == "read-only" && within(rule.path, writable) == "" {
			r.fail(rule.at, "%s is on the read-only root; set `root: scratch`, or write under %s", document.Quote(rule.path), strings.Join(writable, ", "))
		}
		f.writes = append(f.writes, rule.path)
	}
	f.reads, f.writes = sortedSet(f.reads), sortedSet(f.writes)
}

func (r *reader) allowlist(v value) []pathRule {
	// Commenting out the last entry must not turn "only these" into "everything".
	if document.IsNull(v.Node) {
		r.fail(v.atKey(), "has no value; write [] to allow nothing, or remove the key to set no limit")
	}
	return r.paths(v)
}

// denials keeps a path that lies inside another, since a link may lead it elsewhere.
func denials(r *reader, rules []pathRule) []string {
	isFolder := map[string]bool{}
	for _, rule := range rules {
		if rule.path == "/" {
			r.fail(rule.at, "denying / cannot be enforced, since no program could start; list what to allow under `read`")
		} else if folder := within(rule.path, undeniable); folder != "" {
			r.fail(rule.at, "denying %s cannot be enforced: the sandbox itself needs %s", document.Quote(rule.path), folder)
		}
		isFolder[rule.path] = isFolder[rule.path] || rule.folder
	}
	var denied []string
	for path, folder := range isFolder {
		if folder {
			path += "/"
		}
		denied = append(denied, path)
	}
	return sortedSet(denied)
}

// within returns the one of folders that is path or holds it, or "".
func within(path string, folders []string) string {
	for _, folder := range folders {
		if strings.HasPrefix(path+"/", folder+"/") {
			return folder
		}
	}
	return ""
}
