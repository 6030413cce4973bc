- name: an approval is waited for
  steps:
    - {do: run, with: {command: [cat], stdin: ran, policy: "risk: [deploy]", on_waiting: approve}, want: {stdout: ran, waited: 1}}
    - {do: create, with: {policy: "risk: [deploy]", on_waiting: approve}, want: {state: running, waited: 1}}
    - {do: approvals.list, with: {state: approved}, want: {items: [{kind: execution}, {risks: [deploy]}]}}

- name: a denial is an error of its own type
  steps:
    - do: run
      with: {command: "true", policy: "risk: [deploy]", on_waiting: deny}
      fails: {type: DeniedError, code: permission_denied, reason: ~not today}
      as: denied
    - {do: approvals.get, with: {id: $denied.approval_id}, want: {state: denied}}
    - {do: create, with: {policy: "risk: [deploy]", on_waiting: deny}, fails: {type: DeniedError, reason: ~not today}}

- name: what nobody waits for is withdrawn
  steps:
    - {do: run, with: {command: "true", policy: "risk: [deploy]", on_waiting: abandon}, fails: {type: Abandoned}}
    - {do: create, with: {policy: "risk: [deploy]", on_waiting: abandon}, fails: {type: Abandoned}}
    - {do: sandboxes.list, want: {items: []}}
    - {do: approvals.list, with: {state: pending}, want: {items: []}, eventually: true}

- name: a wait for an approval outlives its connection
  steps:
    - {proxy: {method: StreamRun, fault: end, after: 1}}
    - {do: run, with: {command: echo ran, policy: "risk: [deploy]", on_waiting: approve}, want: {stdout: "ran\n", waited: 1}}
    - {proxy: {method: GetSandbox, fault: lose}}
    - {do: create, with: {policy: "risk: [deploy]", on_waiting: approve}, want: {state: running, waited: 1}}

- name: tasks, policies and denials
  steps:
    - {do: policies.put, with: {name: closed, policy: "egress: {default: deny}"}}
    - {do: tasks.create, with: {name: nightly, policy: "egress: {default: deny}"}, as: task, want: {state: active}}
    - {do: create, with: {task_id: $task}, as: box, want: {task_id: $task}}
    - do: run
      with: {sandbox: $box, command: [curl, -s, "http://api.tickets.example/v1"]}
      want: {denials: [{host: api.tickets.example, port: 80}]}
    - {do: policies.suggest, with: {id: $box}, want: {policy: ~api.tickets.example}}
    - {do: tasks.stop, with: {id: $task}, want: {state: stopped}}
    - {do: sandbox.info, with: {sandbox: $box}, want: {state: ended}}

- name: inputs and labels
  steps:
    - {do: inputs.create, with: {name: stored.txt, text: "one ", label: internal}, as: stored}
    - {do: create, with: {inputs: [{input_id: $stored}, {name: given.txt, text: "two "}]}, as: box}
    - {do: sandbox.add_input, with: {sandbox: $box, name: late.txt, text: three, label: confidential}}
    - {do: run, with: {sandbox: $box, command: cat stored.txt given.txt late.txt, cwd: /inputs}, want: {stdout: one two three}}
    - {do: tasks.get, with: {id: $box.task_id}, want: {labels: [confidential, internal]}}

- name: artifacts
  steps:
    - {shell: seq 200000 | tee numbers, as: numbers}
    - do: run
      with: {command: 'seq 200000 > /outputs/a.txt; echo draft > /outputs/b.txt'}
      want: {artifacts: [{path: /outputs/a.txt, state: staged}, {path: /outputs/b.txt}]}
      as: run
    - {proxy: {method: ReadArtifact, fault: cut, after: 700000}}
    - {do: artifacts.read, with: {id: $run.artifacts.0.id}, want: {text: $numbers.stdout}}
    - {do: artifacts.download, with: {id: $run.artifacts.0.id, local: $local/copy}}
    - {shell: cmp numbers copy}
    - {do: artifacts.reject, with: {id: $run.artifacts.1.id}, want: {state: rejected}}
    - {do: artifacts.promote, with: {id: $run.artifacts.0.id}, want: {approval_id: ~.}}
    - {do: artifacts.list, want: {items: [{run_id: $run}, {run_id: $run}]}}
