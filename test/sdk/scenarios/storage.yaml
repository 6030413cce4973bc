- name: metadata
  steps:
    - {do: create, with: {metadata: {job: "7"}}, want: {metadata: {job: "7"}}}

- name: a volume outlives its sandbox
  steps:
    - {do: volumes.create, with: {name: cache, size_mib: 16}, want: {name: cache, size_mib: 16}}
    - {do: volumes.create, with: {name: cache, size_mib: 16}, fails: {type: AlreadyExistsError}}
    - {do: create, with: {volumes: [{name: cache}]}, as: writer}
    - {do: files.write, with: {sandbox: $writer, path: /volumes/cache/note, text: kept}}
    - {do: volumes.get, with: {name: cache}, want: {sandbox_id: $writer}}
    - {do: sandbox.kill, with: {sandbox: $writer}}
    - do: run
      with: {command: 'cat /volumes/cache/note; touch /volumes/cache/other', volumes: [{name: cache, read_only: true}]}
      want: {stdout: kept, exit_code: 1}
    - {do: volumes.list, want: {items: [{name: cache}]}}
    - {do: volumes.delete, with: {name: cache}}
    - {do: volumes.get, with: {name: cache}, fails: {type: NotFoundError}}
