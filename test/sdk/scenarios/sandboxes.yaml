- name: a sandbox's life
  steps:
    - {do: create, with: {isolation: process, memory_mib: 128, ttl: 90.5}, as: box, want: {state: running, memory_mib: 128}}
    # The API itself says how many seconds it was given.
    - shell: &life |
        info=$(curl -s --noproxy '*' -H "Authorization: Bearer $KEY" "$URL")
        at() { date +%s -d "$(echo "$info" | grep -o "\"$1\": *\"[^\"]*" | cut -d '"' -f 4)"; }
        echo $(($(at expiresAt) - $(at createdAt)))
      with: &box {URL: $url/v1/sandboxes/$box, KEY: $key}
      want: {stdout: '~^(89|9\d|1[0-3]\d)\n'}
    - {do: sandbox.extend, with: {sandbox: $box, ttl: 600}, want: {id: $box}}
    - {shell: *life, with: *box, want: {stdout: '~^(599|6\d\d)\n'}}
    - {do: scoped, as: gone}
    - {do: sandbox.info, with: {sandbox: $gone}, want: {state: ended, ending: killed}}
    - {do: sandboxes.list, want: {items: [{id: $box}]}}
    - {do: sandbox.kill, with: {sandbox: $box}, want: {state: ended}}
    - {do: sandbox.kill, with: {sandbox: $box}, want: {state: ended}}

- name: pause, fork and snapshot
  steps:
    - {do: create, as: box}
    - {do: files.write, with: {sandbox: $box, path: note, text: first}}
    - {do: sandbox.pause, with: {sandbox: $box}, want: {state: paused}}
    - {do: sandbox.resume, with: {sandbox: $box}, want: {state: running}}
    - {do: sandbox.fork, with: {sandbox: $box}, as: copy}
    - {do: sandbox.snapshot, with: {sandbox: $box, name: early}, as: snapshot}
    - {do: files.write, with: {sandbox: $box, path: note, text: second}}
    - {do: files.read, with: {sandbox: $copy, path: note}, want: {text: first}}
    - {do: create, with: {snapshot_id: $snapshot}, as: restored}
    - {do: files.read, with: {sandbox: $restored, path: note}, want: {text: first}}
    - {do: snapshots.list, want: {items: [{id: $snapshot, name: early}]}}
    - {do: snapshots.delete, with: {id: $snapshot}}
    - {do: snapshots.list, want: {items: []}}

- name: errors have types
  steps:
    - {do: sandbox.info, with: {sandbox: sbx_missing}, fails: {type: NotFoundError, code: not_found}}
    - {do: create, with: {memory_mib: 1}, fails: {type: InvalidArgumentError, code: invalid_argument, message: ~memory_mib}}
    - {do: run, with: {command: "true", policy: "egres: {}"}, fails: {type: InvalidArgumentError, message: ~egres}}
    - do: create
      with: {policy: "egress: {allow: [{host: api.tickets.example}]}"}
      fails: {type: PermissionDeniedError, code: permission_denied, message: ~ceiling}
    - {do: create, as: box}
    - {do: sandbox.kill, with: {sandbox: $box}}
    - {do: run, with: {sandbox: $box, command: "true"}, fails: {type: FailedPreconditionError, code: failed_precondition}}
    - {do: client, with: {url: $url, key: gbx_wrong}}
    - {do: sandboxes.list, fails: {type: UnauthenticatedError, code: unauthenticated}}

- name: the instance is found
  steps:
    - {shell: 'printf "GLOVEBOX_URL=%s\nGLOVEBOX_KEY=%s\n" "$URL" "$KEY" > admin.env', with: {URL: $url, KEY: $key}}
    - {do: client, with: {env: {GLOVEBOX_DATA: $local}}}
    - {do: api.get_tenant, with: {name: $tenant}, want: {name: $tenant}}
    - {do: client, with: {env: {GLOVEBOX_URL: $url/, GLOVEBOX_KEY: $key, GLOVEBOX_DATA: $local/none}}}
    - {do: sandboxes.list}
    - {do: client, with: {env: {GLOVEBOX_DATA: $local/none}}, fails: {type: NoInstanceError, message: ~admin.env does not exist}}
    # The local key goes to no other address.
    - {do: client, with: {url: $url/other, env: {GLOVEBOX_DATA: $local}}, fails: {message: ~set GLOVEBOX_KEY}}

- name: events
  steps:
    - {do: create, as: box}
    - {do: events, with: {sandbox: $box}, as: events}
    - {do: run, with: {sandbox: $box, command: "true"}, as: run}
    - {do: stream.read, with: {stream: $events, until: run.started}}
    - {do: stream.read, with: {stream: $events, until: run.finished}, want: {items: [{run_id: $run, details: {ending: exited}}]}}
    - {proxy: {fault: drop}}
    - {do: sandbox.kill, with: {sandbox: $box}}
    - {do: stream.read, with: {stream: $events, until: sandbox.ended}, want: {items: [{sandbox_id: $box}]}}
    - {do: stream.close, with: {stream: $events}}
    - {calls: {WatchEvents: 2}}
