package cells

import (
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestJavaScript(t *testing.T) {
	t.Parallel()
	k := newKernel(t, "javascript", glovebox.SandboxOptions{Env: map[string]string{"A": "sandbox"}})
	step := func(name string, test func(k kernel)) {
		t.Run(name, func(t *testing.T) { test(kernel{t, k.client, k.box, k.language}) })
	}

	step("declarations", func(k kernel) {
		for _, c := range [][2]string{
			{"const a = 1; let b = 2, c; var d = 4; class E { static n = 5 }; function f() { return g() } function g() { return a }", ""},
			{"[a, b, c, d, E.n, f()]", "[1,2,null,4,5,1]"},
			{"let a = 10; const b = 20\nfunction g() { return a + b }\nconst E = 0; f()", "30"},
			{"let a; var d; [a, d]", "[null,4]"},
			{"const {p, q: [r = 3, ...s], ...t} = {p: 1, q: [, 4], u: 5}", ""},
			{"[p, r, s, t]", `[1,3,[4],{"u":5}]`},
			{"for (var i = 0; i < 3; i++) { var j = i; let inner } for (var key in {z: 1}); if (true) var m = 1; else var n = 2", ""},
			{"[i, j, key, m, n, typeof inner]", `[3,2,"z",1,null,"undefined"]`},
			{"const crypto = 1, process = globalThis.process; crypto", "1"},
			{"{a: 1, b}", `{"a":1,"b":20}`},
			{"const v = await Promise.resolve(6) // six\nv * 7 // the answer", "42"},
			{"let sum = 0; for await (const n of [Promise.resolve(1), 2]) sum += n; Promise.resolve(sum)", "3"},
			{"const {w = await 2} = {}; new Function(`return ${async () => await 1}`)()().then(n => n + w)", "3"},
		} {
			k.gives(c[0], c[1])
		}
	})
	step("modules", func(k kernel) {
		k.sh(`mkdir -p node_modules/pkg; echo 'exports.n = 1' >node_modules/pkg/index.js; echo 'export default 2; export const m = 3' >local.mjs`)
		k.ok("import two, {m as three} from './local.mjs'\nimport * as path from 'node:path'\nimport {\n  n\n} from 'pkg'\nexport const four = 4")
		k.gives("[n, two, three, four, path.sep, require('pkg').n, (await import('./local.mjs')).m]", `[1,2,3,4,"/",1,3]`)
		stack.Contains(k, k.ends("error", "import {nope} from 'fs'").Error.Message, "no export", "nope")
		stack.Contains(k, k.ends("error", "import 'nonesuch'").Error.Message, "nonesuch")
	})
	step("values", func(k kernel) {
		k.gives("[NaN, 1/0, -1/0, -0, 0.5, 2**53 - 1, 2**60, 1e21, 2n**64n, '\\ud800', new Date(0)]",
			`[NaN,Infinity,-Infinity,-0.0,0.5,9007199254740991,1152921504606847000.0,1e+21,18446744073709551616,"\ud800","1970-01-01T00:00:00.000Z"]`)
		k.gives("10n ** 5000n", "1"+strings.Repeat("0", 5000))
		k.gives("const loop = []; loop.push(loop); loop", "")
		stack.Equal(k, "text", value(k.ok("new Map([[1, 2]])")).Text, "Map(1) { 1 => 2 }")
		r := k.ok("display(Buffer.from('89504e470d0a1a0a', 'hex')); display('<b>', 'text/html'); [{a: 1n, b: NaN}, {c: 'x'}]").Results
		stack.Equal(k, "forms", string(r[0].Png)+r[1].Html+strings.Join(append(r[2].Table.Columns, r[2].Table.Rows...), " "), "\x89PNG\r\n\x1a\n<b>a b c [1,NaN,null] [null,null,\"x\"]")
	})
	step("errors", func(k kernel) {
		failure := k.ends("error", "function fail() {\n  throw new RangeError('far')\n}\n\nfail()").Error
		stack.Equal(k, "error", failure.Name+": "+failure.Message, "RangeError: far")
		stack.Contains(k, failure.Traceback, "at fail (<cell ", ">:2:9)", ">:5:")
		if strings.Contains(failure.Traceback, "kernel.cjs") {
			k.Errorf("the traceback has the kernel's frames:\n%s", failure.Traceback)
		}
		stack.Contains(k, k.ends("error", "1\nlet = = 2").Error.Traceback, ">:2\nlet = = 2\n      ^\nSyntaxError")
		stack.Equal(k, "thrown", k.ends("error", "await Promise.reject('no')").Error.Message, "no")
		stray := k.ok("setTimeout(() => { throw new Error('timer') }); Promise.reject(new Error('unheard')); await new Promise(r => setTimeout(r, 20))")
		stack.Contains(k, stray.Stderr, "timer", "unheard")
	})
	step("output", func(k kernel) {
		cell := k.ok(`console.log('é', {n: 1}); console.error('e'); require('child_process').execSync('echo sh', {stdio: 'inherit'}); void process.stdout.write(Buffer.from([255]))`)
		stack.Equal(k, "output", cell.Stdout+"|"+cell.Stderr, "é { n: 1 }\nsh\n\uFFFD|e\n")
		stack.Equal(k, "piped", k.ok("await require('stream/promises').pipeline(require('stream').Readable.from(['piped']), process.stdout)").Stdout, "piped")
		const read = "[...'AB'].map(name => process.env[name])"
		stack.Equal(k, "with variables", value(k.with(read, options{Env: map[string]string{"A": "1", "B": "2"}})).Json, `["1","2"]`)
		k.gives(read, `["sandbox",null]`)
	})
	step("interrupts", func(k kernel) {
		k.ok("let x = 0, laps = 0, ticks = 0; const sleep = ms => new Promise(r => setTimeout(r, ms)); void (async () => { for (;;) await sleep(5), ticks++ })()")
		for _, code := range []string{
			"for (;;);", "await new Promise(() => {})", "await sleep(1); for (;;);", "for (;;) await 0", "for (;;) console.log('a'.repeat(1000))", "for (;;) display(1)",
			"require('child_process').execSync('sleep 600')", "/(a+)+b/.test('a'.repeat(99))",
			"async function main() { for (;;) try { await sleep(1); laps++ } catch {} }\nmain()",
		} {
			k.interrupt(k.busy("x++; console.log('begun');\n" + code))
		}
		k.interrupt(k.busy("x++; await new Promise(() => setTimeout(() => { console.log('begun'); for (;;); }))"))
		k.gives("const was = [laps, ticks]; await sleep(50); [x, laps === was[0], ticks > was[1]]", "[10,true,true]")
		k.ok("void setTimeout(() => { require('fs').writeFileSync('busy', ''); for (;;); }, 100)")
		k.sh("until [ -e busy ]; do sleep 0.02; done")
		behind := k.start("await sleep(600e3)")
		k.sh("sleep 0.2") // So that the interrupt finds it in the kernel.
		stack.Equal(k, "a cell behind a busy timer", k.interrupt(behind).Error.Name, "Interrupted")
		for range 5 {
			k.interrupt(k.start("await sleep(600e3)"))
			k.gives("x", "10")
		}
	})
}
