package cells

import (
	"bytes"
	"image/png"
	"math"
	"math/big"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestPython(t *testing.T) {
	t.Parallel()
	k := newKernel(t, "python", glovebox.SandboxOptions{Cwd: "/workspace/project", Env: map[string]string{"A": "sandbox"}})
	step := func(name string, test func(k kernel)) {
		t.Run(name, func(t *testing.T) { test(kernel{t, k.client, k.box, k.language}) })
	}

	step("state", func(k kernel) {
		first := k.ok("import os, sys, time, asyncio, subprocess\nx = 6\nprint('é')\nprint('e', file=sys.stderr)")
		stack.Equal(k, "first", first.Stdout+first.Stderr+first.Message+first.KernelId, "é\ne\npython")
		stack.Equal(k, "results", len(first.Results), 0)
		second := k.ok("x * 7")
		stack.Equal(k, "second", value(second).Text, "42")
		stack.Equal(k, "number", second.Number, 2)
		k.gives("type(get_ipython().kernel).__module__", `"ipykernel.ipkernel"`)
		k.gives("os.getcwd()", `"/workspace/project"`)
		k.sh("echo 'answer = 42' >local.py")
		k.gives("import local; local.answer", "42")
		k.gives("await asyncio.sleep(0, 5)", "5")
		k.gives("asyncio.run(asyncio.sleep(0, 6))", "6")
		k.gives("child = os.fork()\nchild and os.waitpid(child, 0)[1]", "0")
		k.sh(`echo 'answer = 7' >"$(python3 -m site --user-site)/installed.py"`)
		k.gives("import installed; installed.answer", "7")
		stack.Equal(k, "its code is on no process list", k.ok("!pgrep -f 'nowhere[ ]else' # nowhere else").Stdout, "")
		stack.Equal(k, "the environment", k.ok("!env | grep -vE '^(_|SHLVL|COLUMNS|LINES)=' | sort").Stdout, k.sh("env | sort")+"\n")
		stack.Equal(k, "what pip sees", k.sh("ls /usr/lib/python3/dist-packages | grep -i -e ipy -e zmq -e tornado || true"), "")
		stack.Equal(k, "hidden", len(k.ok("x;").Results)+len(k.ok("").Results), 0)
	})
	step("values", func(k kernel) {
		cell := k.ok("[float('nan'), float('inf'), -float('inf'), -0.0, 1.0, 1e22, 2**53 + 1, -7**6000, 'NaN', None, (True,)]")
		got := stack.Must(glovebox.ParseValue(value(cell).Json))(k).([]any)
		if !math.IsNaN(got[0].(float64)) || !math.Signbit(got[3].(float64)) {
			k.Errorf("got %v", got[:4])
		}
		for i, want := range map[int]any{1: math.Inf(1), 2: math.Inf(-1), 4: 1.0, 5: 1e22, 6: int64(1<<53 + 1), 8: "NaN", 9: nil} {
			stack.Equal(k, "item", got[i], want)
		}
		huge := new(big.Int).Exp(big.NewInt(7), big.NewInt(6000), nil)
		stack.Equal(k, "huge", got[7].(*big.Int).String(), "-"+huge.String())
		stack.Equal(k, "its text", value(k.ok("7**6000")).Text, huge.String())
		for _, code := range []string{"{1: 2}", "object()", "loop = []; loop.append(loop); loop", "'a' * 2**21"} {
			if result := value(k.ok(code)); result.Json != "" || result.Text == "" {
				k.Errorf("%s: got %.200s", code, result.String())
			}
		}
	})
	step("forms", func(k kernel) {
		cell := k.ok(`
from IPython.display import HTML, JSON, Markdown, SVG, Latex
class Picture:
    def _repr_png_(self): return b'\x89PNG\0'
display(HTML('<b>'), Markdown('# m'), SVG('<svg/>'), Latex('$l$'), Picture(), JSON({'n': float('nan')}))
display({'text/csv': 'a,b'}, raw=True)`)
		r := cell.Results
		stack.Equal(k, "forms", r[0].Html+r[1].Markdown+r[2].Svg+r[3].Latex+string(r[4].Png)+r[5].Json+r[6].Extra["text/csv"], "<b># m<svg/>$l$\x89PNG\x00{\"n\":NaN}a,b")
		large := k.ok("display({'text/html': 'a' * 9 * 2**20, 'text/plain': 'kept'}, raw=True)")
		stack.Equal(k, "what fits", large.Results[0].Text+large.Results[0].Html, "kept")
		stack.Contains(k, large.Stderr, "text/html", "left out", "8 MiB")
	})
	step("errors", func(k kernel) {
		k.ok("def divide(n):\n    return n / 0")
		failure := k.ends("error", "x = 7\ndivide(x)").Error
		stack.Equal(k, "error", failure.Name+": "+failure.Message, "ZeroDivisionError: division by zero")
		stack.Contains(k, failure.Traceback, `File "<cell `, "line 2, in divide", "return n / 0", "divide(x)")
		if strings.ContainsAny(failure.Traceback, "\x1b") || strings.Contains(failure.Traceback, "IPython") {
			k.Errorf("the traceback is not plain:\n%s", failure.Traceback)
		}
		for code, name := range map[string]string{
			"x = (1,": "SyntaxError", "input('?')": "EOFError", "exit(3)": "SystemExit", "%nonesuch": "UsageError", "raise KeyboardInterrupt": "KeyboardInterrupt",
			"def f(): f()\nf()": "RecursionError", "await asyncio.sleep(0); 1/0": "ZeroDivisionError", "raise ValueError('\\ud800' * 10**5)": "ValueError",
			"class Odd(Exception):\n    def __str__(self): raise TypeError\nraise Odd": "Odd",
		} {
			stack.Equal(k, code, k.ends("error", code).Error.Name, name)
		}
		if text := k.ends("error", "if 1:\n  a\n b").Error.Traceback; strings.Contains(text, "tokenize") {
			k.Errorf("the traceback has the parser's frames:\n%s", text)
		}
		stack.Contains(k, k.ends("error", "eval('(')").Error.Traceback, "eval('(')")
		exited := k.ends("error", "get_ipython().exiter()") // It is `exit` after %reset.
		stack.Equal(k, "IPython's exit", exited.Error.Name+exited.Stderr, "SystemExit")
		k.ok("sys.stdout.close()")
		stack.Equal(k, "after all that", k.ok("print(x)").Stdout, "7\n")
	})
	step("output", func(k kernel) {
		cell := k.ok(`
import ctypes
print('python')
os.system('echo shell; echo err >&2')
ctypes.CDLL(None).write(1, b'C\n', 2)
!echo bang
os.write(1, b'\xff\xc3'); time.sleep(0.1); os.write(1, b'\xa9')
print('\ud800', end='')
'\ud800'`)
		stack.Equal(k, "stdout", cell.Stdout, "python\nshell\nC\nbang\n\uFFFDé\\ud800")
		stack.Equal(k, "stderr", cell.Stderr, "err\n")
		stack.Equal(k, "a lone surrogate", value(cell).Json, `"\ud800"`)
		stack.Contains(k, k.ok("len?").Stdout, "number of items")
		stack.Contains(k, k.ok("%%bash\necho $((6*7))").Stdout, "42")

		var order strings.Builder
		k.with("for i in range(200): print(i % 10, end=''); display('-')", options{Stdout: &order, OnResult: func(*glovebox.CellResult) error {
			return order.WriteByte('-')
		}})
		stack.Equal(k, "order", order.String(), strings.Repeat("0-1-2-3-4-5-6-7-8-9-", 20))
	})
	step("variables", func(k kernel) {
		k.ok("os.environ.update(B='mine', C='mine')")
		const read = "[os.getenv(name) for name in 'ABCD']"
		stack.Equal(k, "with", value(k.with(read, options{Env: map[string]string{"A": "1", "B": "2", "D": "4"}})).Json, `["1","2","mine","4"]`)
		k.gives(read, `["sandbox","mine","mine",null]`)
	})
	step("interrupts", func(k kernel) {
		for _, code := range []string{
			"while True: pass", "time.sleep(600)", "subprocess.run(['sleep', '600'])", "!sleep 600", "while True: print('a' * 1000)", "while True: display(1)",
			"asyncio.run(asyncio.sleep(600))", "await asyncio.sleep(600)", "await asyncio.sleep(0)\nwhile True: pass", "async def spin():\n    while True: pass\nawait asyncio.gather(spin())",
		} {
			k.interrupt(k.busy("x += 1; print('begun')\n" + code))
		}
		k.gives("x", "17")
		// This child misses the signal, which comes while it is being started.
		k.interrupt(k.busy("import signal\ndef stall(): signal.signal(signal.SIGINT, signal.SIG_IGN); os.write(1, b'begun\\n'); time.sleep(0.5)\n" +
			"subprocess.run(['sleep', '600'], preexec_fn=stall)"))
		k.ok("time.sleep(0.6)")
		// This one dies of it while it is being started.
		k.interrupt(k.busy("def mortal(): signal.signal(signal.SIGINT, signal.SIG_DFL); os.write(1, b'begun\\n'); time.sleep(600)\n" +
			"subprocess.run(['true'], preexec_fn=mortal)"))
		stack.Equal(k, "left", k.sh("pgrep -x -r R,S,D sleep || true"), "") // One that Python has killed stays a zombie for a while.
		k.interrupt(k.busy("class Slow:\n    def __del__(self): print('begun'); time.sleep(600)\nSlow().__class__\ntime.sleep(600)"))
		tidy := k.interrupt(k.busy("try:\n    print('begun'); time.sleep(600)\nfinally:\n    time.sleep(0.3); tidied = True"))
		stack.Equal(k, "the error", tidy.Error.Name, "KeyboardInterrupt")
		k.gives("tidied", "true")
		k.ok("async def hog():\n    await asyncio.sleep(0.05); open('busy', 'w'); time.sleep(600)\ntask = asyncio.create_task(hog())")
		k.sh("until [ -e busy ]; do sleep 0.02; done")
		k.overdue("time.sleep(600)")
		k.gives("[x, task.cancelled()]", "[17,true]")
		// However early it comes, an interrupt is not lost and does not reach the next cell.
		for range 5 {
			k.interrupt(k.start("time.sleep(600)"))
			k.gives("x", "17")
		}
	})
}

func TestChartsAndTables(t *testing.T) {
	t.Parallel()
	stack.Shared(t).AwaitTemplate(t, "data")
	k := newKernel(t, "python", glovebox.SandboxOptions{Template: "data"})
	charts := k.ok("import matplotlib.pyplot as plt\nplt.bar(['a'], [1]); plt.show(); plt.show(); plt.plot([1, 3, 2]);")
	if len(charts.Results) != 2 || charts.Stderr != "" {
		t.Fatalf("got %d results and %q", len(charts.Results), charts.Stderr)
	}
	for _, chart := range charts.Results {
		if size := stack.Must(png.DecodeConfig(bytes.NewReader(chart.Png)))(t); size.Width < 300 {
			t.Errorf("the chart is %d wide", size.Width)
		}
	}
	k.gives("import os; os.environ['MPLBACKEND']", `"Agg"`)
	stack.Equal(t, "an image", len(k.ok("from PIL import Image; Image.new('RGB', (2, 2)).show()").Results[0].Png) > 0, true)

	k.ok("import numpy as np, pandas as pd")
	k.gives("[np.arange(2), np.float32('inf'), np.int64(2**62)]", "[[0,1],Infinity,4611686018427387904]")
	frame := value(k.ok("pd.DataFrame({'n': [2**62 + 1, 2], 'f': [np.nan, np.inf], 't': pd.to_datetime(['2030-01-02', None]), 'o': [10**30, {1}]})"))
	stack.Equal(t, "columns", strings.Join(frame.Table.Columns, " "), "n f t o")
	stack.Equal(t, "rows", strings.Join(frame.Table.Rows, " "), `[4611686018427387905,NaN,"2030-01-02T00:00:00",1000000000000000000000000000000] [2,Infinity,null,"{1}"]`)
	stack.Contains(t, frame.Html, "<table")
	for code, want := range map[string]string{
		"pd.DataFrame({'k': ['a', 'a'], 'v': [1, 2]}).groupby('k').v.sum()":            `k v ["a",3]`,
		"pd.Series([2030, 2030, 7]).value_counts()":                                    `index count [2030,2] [7,1]`,
		"pd.DataFrame({('x', 'm'): [5]}, index=pd.MultiIndex.from_tuples([('a', 1)]))": `level_0 level_1 x m ["a",1,5]`,
	} {
		table := value(k.ok(code)).Table
		stack.Equal(t, code, strings.Join(append(table.GetColumns(), table.GetRows()...), " "), want)
	}
	// Showing these must not fill the memory, and so cost the state.
	for _, code := range []string{"pd.DataFrame(np.zeros((2, 300_000)))", "np.zeros((10**7, 0))"} {
		if result := value(k.ok(code)); result.Text == "" || result.Json != "" || result.Table != nil {
			t.Errorf("%s: got %.200s", code, result.String())
		}
	}
	long := value(k.ok("pd.DataFrame({'n': range(5000)})")).Table
	stack.Equal(t, "a long frame", [2]uint64{uint64(len(long.Rows)), long.TotalRows}, [2]uint64{1000, 5000})
}
