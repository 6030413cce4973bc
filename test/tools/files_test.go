package tools

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"
)

func filesDesk(t *testing.T) *desk {
	return newDesk(t, "workspace.open", "shell.run", "fs.read", "fs.write", "fs.edit", "fs.list", "fs.search", "fs.delete").open(nil)
}

func TestAFileIsReadAsTextAnImageOrBase64(t *testing.T) {
	w := filesDesk(t)
	const name = "a b/-$(id) é.txt"
	w.call("fs.write", given{"path": name, "content": "one\ntwo é\nthree"}).has("path", name, "size", 16)
	w.call("fs.read", given{"path": "/workspace/" + name}).has("path", name, "encoding", "text", "content", "one\ntwo é\nthree", "next_offset", nil)
	w.call("fs.read", given{"path": name, "start_line": 2, "line_count": 1}).has("content", "two é\n", "next_offset", 11)
	w.call("fs.read", given{"path": name, "offset": 4, "max_bytes": 5}).has("content", "two ", "next_offset", 8)
	w.call("fs.read", given{"path": name, "start_line": 9}).has("content", "", "next_offset", nil)

	w.call("fs.write", given{"path": "image", "content": onePixel, "encoding": "base64"}).ok()
	image := w.call("fs.read", given{"path": "image"}).has("encoding", "image").Media[0]
	w.same("the image", image.MediaType+base64.StdEncoding.EncodeToString(image.Data), "image/png"+onePixel)
	w.call("fs.write", given{"path": "image", "content": "!", "encoding": "base64"}).fails("invalid_arguments", "base64")

	w.call("fs.write", given{"path": "folder/", "content": ""}).refuses("/path")
	w.call("fs.write", given{"path": "image/a/b", "content": ""}).fails("invalid_arguments", "image is a file")

	// A module of the workspace's must not stand in for one of the program's.
	w.sh(`printf '\377a' > binary; mkfifo pipe; echo 'exit(9)' > json.py; head -c 40000 /dev/zero | tr '\0' '\1' > controls`)
	w.call("fs.read", given{"path": "binary"}).has("encoding", "base64", "content", "/2E=")
	w.call("fs.read", given{"path": "controls"}).has("content", strings.Repeat("\x01", 8192), "next_offset", 8192)
	w.call("fs.read", given{"path": "pipe"}).fails("invalid_arguments", "not a regular file")
	w.call("fs.read", given{"path": "a b"}).fails("invalid_arguments", "a folder")
	w.call("fs.read", given{"path": "missing"}).fails("not_found", "missing")
}

func TestAnEditNeedsOneExactMatchAndLosesNothing(t *testing.T) {
	w := filesDesk(t)
	w.sh(`printf 'aaa\r\nb \377\r\nb\r\n' > a; chmod 750 a; seq -f '<%g>' 6 > many`)
	edit := func(old, new string, all bool) outcome {
		return w.call("fs.edit", given{"path": "a", "old_text": old, "new_text": new, "replace_all": all})
	}
	edit("b", "c", false).fails("invalid_arguments", "2 times")
	edit("aa", "c", false).fails("invalid_arguments", "2 times")
	edit("b\n", "c", false).fails("invalid_arguments", `\r\n`)
	edit("b ", `\1&`, false).has("replacements", 1, "line", 2)
	edit("a", "d", true).has("replacements", 3)
	w.sh(`printf 'ddd\r\n\\1&\377\r\nb\r\n' | cmp - a; test $(stat -c %a a) = 750`)

	var editing sync.WaitGroup
	for i := range 6 {
		request := w.request("fs.edit", given{"path": "many", "old_text": fmt.Sprintf("<%d>", i+1), "new_text": "done"})
		editing.Go(func() { _, _ = w.agent.Packs.CallPack(t.Context(), request) })
	}
	editing.Wait()
	w.same("edits at once", w.sh("cat many"), strings.Repeat("done\n", 6))

	full := w.open(given{"memory_mib": 128})
	full.sh("echo before > a; head -c 70M /dev/zero > filler || true")
	full.call("fs.edit", given{"path": "a", "old_text": "before", "new_text": "after"}).fails("limit", "No space")
	w.same("after a failure", full.sh("cat a; ls -A"), "before\na\nfiller\n")
}

func TestFilesAreListedSearchedAndDeletedWithinBounds(t *testing.T) {
	w := filesDesk(t)
	w.sh(`mkdir -p src/deep .git; printf 'a.c\nABC\n' > src/a.py; echo abc | tee src/deep/b.txt .git/c; printf 'abc\0' > z; ln -s src link`)
	entry := func(path, kind string) given { return given{"path": path, "type": kind} }
	w.call("fs.list", given{"max_entries": 2}).has("entries", []given{entry(".git", "folder"), {"path": "link", "type": "link", "target": "src"}}, "next_offset", 2)
	w.call("fs.list", given{"depth": 2, "offset": 4}).has("entries", []given{{"path": "src/a.py", "type": "file", "size": 8}, entry("src/deep", "folder")}, "next_offset", nil)

	match := func(path string, line int, text string) given { return given{"path": path, "line": line, "text": text} }
	w.call("fs.search", given{"pattern": "a.c"}).has("matches", []given{match("src/a.py", 1, "a.c")}, "skipped", 1, "stopped_by", nil)
	w.call("fs.search", given{"pattern": "^a.c$", "regex": true, "glob": "**/*.txt"}).has("matches", []given{match("src/deep/b.txt", 1, "abc")})
	w.call("fs.search", given{"pattern": "abc", "ignore_case": true, "max_matches": 1}).has("matches", []given{match("src/a.py", 2, "ABC")}, "stopped_by", "max_matches")
	for _, glob := range []string{"*.{md,txt}", "./src/deep/*.txt", "**/src/**/b.*"} {
		w.call("fs.search", given{"pattern": "abc", "glob": glob}).has("matches", []given{match("src/deep/b.txt", 1, "abc")})
	}
	w.call("fs.search", given{"pattern": "abc", "glob": strings.Repeat("{a,b}", 50)}).fails("invalid_arguments", "/glob")
	w.call("fs.search", given{"pattern": "(", "regex": true}).fails("invalid_arguments", "/pattern")
	w.call("fs.write", given{"path": "slow", "content": strings.Repeat("a", 40) + "!"}).ok()
	w.call("fs.search", given{"pattern": "(a+)+$", "regex": true, "path": "slow", "timeout": 0.1}).has("stopped_by", "timeout")

	w.call("fs.delete", given{"path": "link"}).has("type", "link")
	w.call("fs.delete", given{"path": "src"}).fails("invalid_arguments", "recursive")
	w.call("fs.delete", given{"path": "src", "recursive": true}).has("type", "folder")
	w.call("fs.delete", given{"path": "src"}).fails("not_found")
	w.call("fs.delete", given{"path": ".", "recursive": true}).fails("invalid_arguments", "itself")
}

func TestNoLinkLeadsAFileCallOutOfTheWorkspacesFolder(t *testing.T) {
	w := filesDesk(t)
	w.sh("echo outside > /tmp/a; ln -s /tmp out; ln -s /tmp/a a; ln -s /tmp/new dangling")
	for pack, arguments := range map[string]given{
		"fs.read":   {"path": "a"},
		"fs.write":  {"path": "dangling", "content": ""},
		"fs.edit":   {"path": "out/a", "old_text": "outside", "new_text": ""},
		"fs.list":   {"path": "out"},
		"fs.search": {"path": "out", "pattern": "outside"},
		"fs.delete": {"path": "out/a"},
	} {
		w.call(pack, arguments).fails("invalid_arguments", "leads outside /workspace")
	}
	w.call("fs.search", given{"pattern": "outside"}).has("matches", []any{})
	w.same("what is outside", w.sh("cat /tmp/*"), "outside\n")
}
