package layer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/layer"
)

// markPath is where a step's tidying does not look.
const markPath = "/dev/shm/.glovebox-mark"

// unkept are the folders that no template holds anything in.
var unkept = []string{"proc", "sys", "dev", "inputs", "outputs", channel.KitPath[1:]}

// state is how a file was. stamp changes with any write, and also when the host links to a file that templates share.
type state struct{ description, stamp string }

func stateOf(info fs.FileInfo) (_ state, shared bool) {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() {
		return state{description: fmt.Sprint("d", stat.Mode, stat.Uid, stat.Gid)}, false
	}
	return state{fmt.Sprint("f", stat.Mode, stat.Uid, stat.Gid, stat.Size, stat.Mtim), fmt.Sprint(stat.Ctim)}, stat.Nlink > 1
}

// diff marks the tree at root. If out is set, it first writes there what has changed since the last mark.
func diff(root, mark string, out io.Writer) (err error) {
	var before map[string]state
	var packer *layer.Packer
	buffered := bufio.NewWriterSize(out, 256<<10)
	if out != nil {
		if before, err = readMark(mark); err != nil {
			return err
		}
		packer = layer.NewPacker(buffered, root)
	}
	var marked []byte
	folders := map[string]bool{".": true}
	err = layer.Walk(root, ".", func(name string, info fs.FileInfo) error {
		if slices.Contains(unkept, name) || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return fs.SkipDir
		}
		now, shared := stateOf(info)
		marked = fmt.Appendf(marked, "%s\x00%s\x00%s\x00", name, now.description, now.stamp)
		if info.IsDir() {
			folders[name] = true
		}
		was := before[name]
		delete(before, name)
		if packer == nil || was == now || shared && was.description == now.description {
			return nil
		}
		return packer.Add(name, info)
	})
	if err == nil && packer != nil {
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if folders[path.Dir(name)] { // Otherwise it went with its folder.
				err = errors.Join(err, packer.Remove(name))
			}
		}
		err = errors.Join(err, packer.Close(), buffered.Flush())
	}
	if err != nil {
		return err
	}
	return os.WriteFile(mark, marked, 0o600)
}

func readMark(mark string) (map[string]state, error) {
	marked, err := os.ReadFile(mark)
	if err != nil {
		return nil, fmt.Errorf("a step must leave %s alone: %w", mark, err)
	}
	states := map[string]state{}
	for fields := strings.Split(string(marked), "\x00"); len(fields) > 3; fields = fields[3:] {
		states[fields[0]] = state{fields[1], fields[2]}
	}
	return states, nil
}
