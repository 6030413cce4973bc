package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// writePack writes a pack whose output is its file `reply`, or its arguments until that is written.
func (sh *shell) writePack(dir, name, risk string) {
	sh.write(dir+"/pack.yaml", fmt.Sprintf(`name: %s
version: 1.0.0
family: mirror
description: Prints a file.
risk: %s
input: {type: object, properties: {id: {type: integer}}}
output: {type: object}
run: {command: [sh, -c, "cat /inputs/pack/reply 2>/dev/null || cat /inputs/arguments.json"]}
`, name, risk))
}

func TestPacksAreAddedAndApprovedTogether(t *testing.T) {
	sh := newShell(t)
	sh.writePack("all/one", "mirror.one", "read")
	sh.writePack("all/two", "mirror.two", "nonsense")
	sh.refused(1, "pack add all", "all/two", "risk")
	sh.refused(1, "pack show mirror.one", "not found")
	sh.writePack("all/two", "mirror.two", "read")
	sh.refused(2, "pack add all --isolation process", "needs --approve")
	equal(t, sh.json("pack add all").column(t, "state"), "unapproved unapproved")
	equal(t, sh.json("pack list").column(t, "name"), "")

	key := sh.json("key create --role agent")
	sh.ok("pack approve --family mirror --isolation process --key " + key.text("id"))
	agent := sh.withKey(key.text("key"))
	equal(t, agent.json("pack list").column(t, "name"), "mirror.one mirror.two")
	equal(t, strings.Join(agent.complete("pack call", "mirror.t"), " "), "mirror.two")

	// A new version is approved for no more keys than the old one was.
	sh.write("all/one/reply", "{\"new\": \"\u202e\"}")
	contains(t, sh.ok("pack add all/one --approve"), "key="+key.text("id")+" isolation=process")
	equal(t, sh.ok("pack show mirror.one --file reply"), `{"new": "\u202e"}`)
	contains(t, agent.ok("pack call mirror.one"), `"new": "\u202e"`)
	sh.refused(2, "pack approve mirror.one --key=", "--reset-terms")
	sh.refused(1, "pack approve mirror.one --digest sha256:0", "has the digest")
	sh.refused(1, "pack approve mirror.one --host a.example", "only what its manifest says")
	sh.refused(1, "pack approve --family none", "no pack has the family")
	sh.ok("pack approve mirror.one --reset-terms")
	equal(t, sh.json("pack list").column(t, "name"), "mirror.one")

	// Of a family, only the packs that have a network get its terms.
	approved := sh.ok("pack approve --family git --token-scope repo")
	equal(t, strings.Count(approved, "token-scope=repo"), 2)
}

func TestPackCallPrintsExactOutputAndSavesMedia(t *testing.T) {
	sh := newShell(t)
	sh.writePack("one", "mirror.one", "read")
	sh.writePack("two", "mirror.two", "read")
	sh.write("two/reply", `{"_media": [{"name": ".profile", "media_type": "text/plain", "data": "aGk="}]}`)
	sh.ok("pack add one two --approve --isolation process")
	sh.write("args", `{"id": 9007199254740993}`)
	equal(t, sh.ok("pack call mirror.one --args @args"), "{\n  \"id\": 9007199254740993\n}")
	sh.refused(1, `pack call mirror.one --args {"id":"x"}`, "invalid_arguments", `at "/id", expected an integer`)
	sh.refused(2, "pack call mirror.one --args {id:1}", "--args is not JSON")

	contains(t, sh.try("pack call mirror.two").Stderr, "--save")
	sh.ok("pack call mirror.two --save out")
	sh.ok("pack call mirror.two --save out")
	saved, err := os.ReadDir(sh.path("out"))
	must(t, err)
	equal(t, len(saved), 2)
	equal(t, sh.read("out/_profile")+sh.read("out/_profile-2"), "hihi")
}

func TestPackCallWaitsForAnApproval(t *testing.T) {
	sh := operatorShell(t)
	sh.writePack("risky", "mirror.risky", "write")
	sh.ok("pack add risky --approve --isolation process")
	key := sh.json("key create --role agent")
	cmd := sh.withKey(key.text("key")).command(`pack call mirror.risky --args {"id":7}`)
	output := begin(t, cmd)
	output.await(t, "to approve it: glovebox approval approve ")
	sh.ok("approval approve " + strings.Fields(strings.SplitAfter(output.String(), "waiting for approval ")[1])[0])
	equal(t, exitCode(cmd), 0)
	output.await(t, `"id": 7`)
}
