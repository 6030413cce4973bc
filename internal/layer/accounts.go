package layer

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// The files that name a tree's users and groups.
const (
	Passwd = "etc/passwd"
	Group  = "etc/group"
)

// The fields of their lines.
const (
	NameField = 0
	IDField   = 2
	// GroupField and HomeField are only in [Passwd].
	GroupField = 3
	HomeField  = 5
)

// Accounts returns the fields of each line of [Passwd] or [Group]. One that is missing has none.
func (t Tree) Accounts(name string) (lines [][]string) {
	const maxBytes = 4 << 20
	located, err := securejoin.SecureJoin(t.Root, name)
	if err != nil {
		return nil
	}
	file, err := os.Open(located)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) > GroupField {
			lines = append(lines, fields)
		}
	}
	return lines
}

// Owner is what a Dockerfile's `USER[:GROUP]` stands for.
type Owner struct {
	UID, GID int
	// Home is empty if the user has no line.
	Home string
}

// Owner looks up a user, and perhaps a group, each by name or number.
func (t Tree) Owner(spec string) (Owner, error) {
	user, group, hasGroup := strings.Cut(spec, ":")
	uid, line, err := t.find(Passwd, user)
	if err != nil {
		return Owner{}, err
	}
	owner := Owner{UID: uid, GID: uid}
	if len(line) > HomeField {
		owner.Home = line[HomeField]
		if gid, err := strconv.Atoi(line[GroupField]); err == nil {
			owner.GID = sandboxID(gid)
		}
	}
	if hasGroup {
		owner.GID, _, err = t.find(Group, group)
	}
	return owner, err
}

func (t Tree) find(file, who string) (id int, line []string, err error) {
	lines, number := t.Accounts(file), who
	if i := slices.IndexFunc(lines, func(line []string) bool { return line[NameField] == who || line[IDField] == who }); i >= 0 {
		line, number = lines[i], lines[i][IDField]
	} else if who == "root" {
		number = "0"
	}
	if id, err = strconv.Atoi(number); err != nil {
		return 0, nil, refuse("%.64q is not in /%s", who, file)
	}
	return sandboxID(id), line, nil
}
