- name: a lost reply repeats nothing
  steps:
    - {proxy: {method: CreateSandbox, fault: lose}}
    - {do: create, as: box}
    - {do: sandboxes.list, want: {items: [{id: $box}]}}
    - {proxy: {method: StreamRun|CreateRun, fault: lose}}
    - {proxy: {method: WriteRunInput, fault: lose}}
    - {do: run, with: {sandbox: $box, command: 'echo start >> log; cat >> log; cat log', stdin: input}, want: {stdout: "start\ninput"}}
    - {proxy: {method: StreamRun|CreateRun, fault: lose}}
    - {do: run, with: {sandbox: $box, command: 'echo again >> log; cat log'}, want: {stdout: "start\ninputagain\n"}}
    - {proxy: {method: ForkSandbox, fault: lose}}
    - {do: sandbox.fork, with: {sandbox: $box}, as: copy}
    - {do: sandboxes.list, want: {items: [{id: $copy}, {id: $box}]}}

- name: the caller's idempotency key
  steps:
    - {do: create, with: {idempotency_key: job-1}, as: box}
    - {do: create, with: {idempotency_key: job-1}, want: {id: $box}}
    - {do: create, with: {idempotency_key: job-1, memory_mib: 64}, fails: {type: AlreadyExistsError, code: already_exists}}

- name: what is not safe to repeat is not repeated
  steps:
    - {do: create, as: box}
    - {do: files.write, with: {sandbox: $box, path: a, text: ""}}
    - {proxy: {method: MoveFile, fault: lose}}
    - {do: files.move, with: {sandbox: $box, path: a, destination: b}, fails: {type: UnavailableError, code: unavailable}}
    - {do: start, with: {sandbox: $box, command: [sleep, "60"]}, as: sleeper}
    - {proxy: {method: SignalRun, fault: lose}}
    - {do: process.signal, with: {process: $sleeper, signal: TERM}, fails: {type: UnavailableError}}
    - {do: process.wait, with: {process: $sleeper}, want: {exit_code: 143}}
    - {calls: {MoveFile: 1, SignalRun: 1}}

- name: output resumes where it stopped
  steps:
    - {shell: seq -f '%g€' 100000, as: numbers}
    - {do: create, as: box}
    - {proxy: {method: StreamRun|AttachRun, fault: cut, after: 300001, times: 2}}
    - {proxy: {method: AttachRun, fault: end, after: 1000}}
    - do: run
      with: {sandbox: $box, command: "seq -f '%g€' 100000 | tee copy; cat copy >&2", on_output: collect}
      want: {streamed_stdout: $numbers.stdout, streamed_stderr: $numbers.stdout, exit_code: 0}

- name: output that cannot resume is an error
  steps:
    - {do: client, with: {url: $url, key: $key, retry_for: 0.2}}
    - {do: create, as: box}
    - {proxy: {method: StreamRun, fault: end, after: 1000}}
    - {proxy: {method: AttachRun, fault: down, times: -1}}
    - {do: run, with: {sandbox: $box, command: 'seq 1000; sleep 600', on_output: collect}, fails: {type: UnavailableError}}
    - {do: runs.list, with: {sandbox: $box}, want: {items: [{state: finished}]}, eventually: true}

- name: transfers outlive their connections, or fail
  steps:
    - {shell: mkdir folder; head -c 3000000 /dev/urandom > folder/sent}
    - {do: create, as: box}
    - {proxy: {method: WriteFile, fault: cut_request, after: 1000000}}
    - {do: files.upload, with: {sandbox: $box, local: $local/folder/sent, path: data}}
    - {proxy: {method: ReadFile, fault: cut, after: 1200000}}
    - {proxy: {method: ReadFile, fault: end, after: 100000}}
    - {do: files.download, with: {sandbox: $box, path: data, local: $local/back}}
    - {shell: cmp folder/sent back}
    - {proxy: {method: ReadFolder, fault: end, after: 100000}}
    - {do: files.download_folder, with: {sandbox: $box, path: ., local: $local/part}, fails: {type: UnavailableError}}
    - {shell: ls -A part, want: {stdout: ""}}

- name: the rate limit is waited out
  steps:
    - {proxy: {method: CreateSandbox, fault: throttle}}
    - {do: create, want: {state: running}}
    - {do: client, with: {url: $url, key: $key, retry_for: 0.2}}
    - {proxy: {method: ListSandboxes, fault: throttle}}
    - {do: sandboxes.list, fails: {type: ResourceExhaustedError, code: resource_exhausted}}
