package conformance

import (
	"strconv"
	"testing"
)

// Each of these needs something that sandboxes tend to lack: shared memory, threads, loopback, a writable home.
func TestOrdinaryWork(t *testing.T) {
	t.Parallel()
	venvFlags := ""
	if underTest(t).Emulated {
		venvFlags = "--without-pip --system-site-packages" // A pip of its own would take a minute to compile.
	}
	for name, c := range map[string]struct {
		command
		stdout string
	}{
		"python processes": {python(`
import concurrent.futures, multiprocessing
from multiprocessing import shared_memory
with concurrent.futures.ProcessPoolExecutor(3) as pool:
    print(list(pool.map(len, ['a', 'bb', 'ccc'])))
with multiprocessing.Manager() as manager:
    print(manager.list([4])[0])
shared_memory.SharedMemory(create=True, size=1 << 20).unlink()`), "[1, 2, 3]\n4\n"},

		"python counts the sandbox's CPUs": {python(`
import multiprocessing
print(os.cpu_count(), multiprocessing.cpu_count(), len(os.sched_getaffinity(0)))`), "1 1 1\n"},

		"python libraries": {python(`
import asyncio, getpass, pty, sqlite3, ssl
db = sqlite3.connect('a.db')
print(db.execute('pragma journal_mode=wal').fetchone()[0], asyncio.run(asyncio.to_thread(getpass.getuser)), os.isatty(pty.openpty()[1]))
print(ssl.create_default_context().cert_store_stats()['x509_ca'] > 50)`), "wal user True\nTrue\n"},

		"node": {command{Args: []string{"node", "-e", `
const threads = require('node:worker_threads'), children = require('node:child_process'), fs = require('node:fs/promises');
const cell = new Int32Array(new SharedArrayBuffer(4));
new threads.Worker('require("node:worker_threads").workerData[0] = 9', {eval: true, workerData: cell}).on('exit', async () => {
  await fs.writeFile('child.js', 'process.send("forked")');
  children.fork('child.js').on('message', text => console.log(cell[0], text));
});`}}, "9 forked\n"},

		"node collects garbage before it meets the memory limit": {command{Args: []string{"node", "-e", `
const kept = [];
for (let i = 0; i < process.argv[1]; i++) {
  if (kept.push(Array.from({length: 3e5}, (_, j) => ({j}))) > 8) kept.shift();
}
console.log(v8.getHeapStatistics().heap_size_limit < 512 << 20);`, strconv.Itoa(load(t, 60, 1))}}, "true\n"},

		"git": {sh(`set -e; git config --global user.name Ada; git config --global user.email ada@mail.example
			git init -qb trunk one; cd one; echo text > file; git add file; git commit -qm 'Add a file'; git gc -q
			git clone -q . /tmp/two; git -C /tmp/two log --format='%an: %s'`), "Ada: Add a file\n"},

		"curl, jq and a server on a low port": {sh(`echo '{"items": [2, 5]}' > data.json; python3 -m http.server 80 &>/dev/null &
			until curl -so reply http://localhost/data.json; do sleep 0.1; done; jq '.items | add' reply`), "7\n"},

		"shell": {sh(`set -e; mkfifo pipe; echo piped > pipe & cat pipe; diff <(echo a) <(echo a); cat <<< here; ps -o comm= -p $$
			yes | head -1; flock lock nice timeout 100 echo wrapped`), "piped\nhere\nbash\ny\nwrapped\n"},

		"pip": {sh(buildWheel + `pip install -q --no-index tiny-1-py3-none-any.whl; tiny; python3 -c 'import tiny; print(tiny.__file__[:17])'`),
			"tiny runs\n/home/user/.local\n"},

		"pip in a virtual environment": {sh(buildWheel+`python3 -m venv $1 /tmp/v; /tmp/v/bin/python -m pip install -q --no-index tiny-1-py3-none-any.whl; /tmp/v/bin/tiny`, venvFlags),
			"tiny runs\n"},

		"npm": {sh(`set -e; mkdir tool; cd tool; echo '{"name": "tool", "version": "1.0.0", "bin": "main.js"}' > package.json
			printf '#!/usr/bin/env node\nconsole.log("tool runs")\n' > main.js; cd ..; tar czf tool.tgz tool
			npm install -g --offline --no-audit --no-update-notifier ./tool.tgz >&2; tool`), "tool runs\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.Timeout = patience
			wantRun(t, once(t, options{}, c.command), "exited", 0, c.stdout)
		})
	}
}

func TestWhatPythonPrintedSurvivesItsDeath(t *testing.T) {
	t.Parallel()
	run := once(t, options{}, command{Args: []string{"python3", "-c", "import os; print('so far'); os.kill(os.getpid(), 9)"}})
	wantRun(t, run, "signaled", 137, "so far\n")
}

const buildWheel = `set -e; mkdir -p src/tiny-1.dist-info; cd src; echo 'def main(): print("tiny runs")' > tiny.py
	printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' > tiny-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > tiny-1.dist-info/WHEEL
	printf '[console_scripts]\ntiny = tiny:main\n' > tiny-1.dist-info/entry_points.txt
	touch tiny-1.dist-info/RECORD; python3 -m zipfile -c ../tiny-1-py3-none-any.whl *; cd ..
`
