- name: one command in a sandbox of its own
  steps:
    - do: run
      with: {command: 'echo "$A"; echo oops >&2; exit 3', env: {A: b}}
      want: {stdout: "b\n", stderr: "oops\n", exit_code: 3, ending: exited}
    - {do: sandboxes.list, want: {items: []}, eventually: true}

- name: a string runs in a shell and a list does not
  steps:
    - {do: create, with: {env: {A: b}}, as: box}
    - {do: run, with: {sandbox: $box, command: 'echo "${A}" | tr b c'}, want: {stdout: "c\n"}}
    - {do: run, with: {sandbox: $box, command: [echo, '${A} | tr b c']}, want: {stdout: "${A} | tr b c\n"}}
    - {do: run, with: {sandbox: $box, command: [no-such-program]}, want: {exit_code: 127}}
    - {do: run, with: {sandbox: $box, command: 'id -u; pwd', user: root, cwd: /tmp}, want: {stdout: "0\n/tmp\n"}}
    - {do: run, with: {sandbox: $box, command: [sleep, "60"], timeout: 0.05}, want: {ending: timeout, exit_code: 124}}
    - {do: run, with: {sandbox: $box, command: exit 7, check: true}, fails: {type: CommandError, exit_code: 7}}

- name: output is exact
  steps:
    - {do: create, as: box}
    - do: run
      with: {sandbox: $box, command: 'printf "a\342\202"; printf "\303" >&2; sleep 0.1; printf "\254b"; printf "\251" >&2', on_output: collect}
      want: {streamed_stdout: a€b, streamed_stderr: é}
    - {do: run, with: {sandbox: $box, command: 'printf "a\377b"', hex: true}, want: {stdout: "a\uFFFDb", stdout_hex: 61ff62}}
    - {do: run, with: {sandbox: $box, command: 'printf "\357\273\277a"'}, want: {stdout: "\uFEFFa"}}
    - {do: run, with: {sandbox: $box, command: 'yes | head -c 4200000 >&2; echo end'}, want: {stdout: "end\n", truncated: true}}

- name: standard input
  steps:
    - {shell: seq 100000, as: numbers}
    - {do: create, as: box}
    - {do: run, with: {sandbox: $box, command: [cat]}, want: {stdout: "", exit_code: 0}}
    - {do: run, with: {sandbox: $box, command: [cat], stdin: $numbers.stdout}, want: {stdout: $numbers.stdout}}
    - {do: run, with: {sandbox: $box, command: [head, "-1"], stdin: $numbers.stdout}, want: {stdout: "1\n"}}
    - {do: start, with: {sandbox: $box, command: [cat], open_stdin: true}, as: cat}
    - {do: process.write, with: {process: $cat, text: "één\n"}}
    - {do: process.read, with: {process: $cat, until: "\n"}, want: {text: "één\n"}}
    - {do: process.close_stdin, with: {process: $cat}}
    - {do: process.wait, with: {process: $cat}, want: {exit_code: 0, ending: exited}}

- name: a terminal
  steps:
    - {do: create, as: box}
    - do: start
      with: {sandbox: $box, command: 'stty size; read line; stty size', terminal: {rows: 24, columns: 80}, open_stdin: true}
      as: shell
    - {do: process.read, with: {process: $shell, until: 24 80}}
    - {do: process.resize, with: {process: $shell, rows: 50, columns: 132}}
    - {do: process.write, with: {process: $shell, text: "\n"}}
    - {do: process.read, with: {process: $shell, until: 50 132}}
    - {do: process.wait, with: {process: $shell}, want: {exit_code: 0}}

- name: signals
  steps:
    - {do: create, as: box}
    - {do: start, with: {sandbox: $box, command: 'trap "exit 9" TERM; echo ready; sleep 60 & wait'}, as: polite}
    - {do: process.read, with: {process: $polite, until: ready}}
    - {do: process.signal, with: {process: $polite, signal: TERM}}
    - {do: process.wait, with: {process: $polite}, want: {exit_code: 9}}
    - {do: start, with: {sandbox: $box, command: [sleep, "60"]}, as: sleeper}
    - {do: process.signal, with: {process: $sleeper, signal: KILL}}
    - {do: process.wait, with: {process: $sleeper}, want: {exit_code: 137}}

- name: a background command is attached to later
  steps:
    - {do: create, as: box}
    - {do: start, with: {sandbox: $box, command: 'echo one; until test -e go; do sleep 0.02; done; echo two'}, as: job}
    - {do: process.read, with: {process: $job, until: "one\n"}}
    - {do: process.detach, with: {process: $job}}
    - {do: runs.list, with: {sandbox: $box}, want: {items: [{id: $job, state: running}]}}
    - {do: attach, with: {process: $job, stdout_offset: 2}}
    - {do: files.write, with: {sandbox: $box, path: go, text: ""}}
    - {do: process.read, with: {process: $job, until: "two\n"}, want: {text: "e\ntwo\n"}}
    - {do: process.wait, with: {process: $job}, want: {exit_code: 0}}

- name: an abandoned command is killed
  steps:
    - {do: create, as: box}
    - {do: run, with: {sandbox: $box, command: 'echo begun; sleep 600', on_output: abandon}, fails: {type: Abandoned}}
    - {do: runs.list, with: {sandbox: $box}, want: {items: [{state: finished, exit_code: 137}]}, eventually: true}
