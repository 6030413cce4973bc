- name: files
  steps:
    - {do: create, as: box}
    - {do: files.write, with: {sandbox: $box, path: a/é.txt, text: héllo, mode: 0o600}, want: {size: 6, mode: 0o600}}
    - {do: files.read, with: {sandbox: $box, path: /workspace/a/é.txt}, want: {text: héllo}}
    - {do: files.make_folder, with: {sandbox: $box, path: a/b}}
    - {do: files.move, with: {sandbox: $box, path: a/é.txt, destination: a/c.txt}}
    - {do: files.list, with: {sandbox: $box, path: a}, want: {items: [{name: b, type: folder}, {name: c.txt, type: file}]}}
    - {do: files.remove, with: {sandbox: $box, path: a, recursive: true}}
    - {do: files.stat, with: {sandbox: $box, path: a}, fails: {type: NotFoundError}}
    - {do: files.read, with: {sandbox: $box, path: a}, fails: {type: NotFoundError}}
    - {do: files.write, with: {sandbox: $box, path: /tmp/roots, text: "", mode: 0o600, user: root}}
    - {do: files.read, with: {sandbox: $box, path: /tmp/roots}, fails: {type: PermissionDeniedError}}
    - {do: files.read, with: {sandbox: $box, path: /tmp/roots, user: root}, want: {text: ""}}

- name: a list has every page
  steps:
    - {do: create, as: box}
    - {do: run, with: {sandbox: $box, command: seq 1000 2000 | xargs touch}}
    - {do: files.list, with: {sandbox: $box, path: .}, as: list}
    - {shell: 'test "$LAST" = 2000', with: {LAST: $list.items.1000.name}}
    - {calls: {ListFiles: 2}}

- name: a file goes up and comes down
  steps:
    - {shell: 'head -c 3000000 /dev/urandom > sent; chmod 750 sent; echo old > kept'}
    - {do: create, as: box}
    - {do: files.upload, with: {sandbox: $box, local: $local/sent, path: data}}
    - {do: files.stat, with: {sandbox: $box, path: data}, want: {size: 3000000, mode: 0o750}}
    - {do: files.download, with: {sandbox: $box, path: data, local: $local/back}}
    - {do: files.download, with: {sandbox: $box, path: data, local: $local/kept, max_bytes: 1000000}, fails: {message: ~limit}}
    - {shell: 'cmp sent back; test -x back; cat kept; ls -A', want: {stdout: "old\nback\nkept\nsent\n"}}
    # The API refuses this before it has read all.
    - {do: files.upload, with: {sandbox: $box, local: $local/sent, path: /inputs/data}, fails: {type: PermissionDeniedError}}

- name: a folder goes up and comes down
  steps:
    - shell: |
        long=$(printf 'é%.0s' $(seq 100))
        mkdir -p sent/empty "sent/deep/$long"
        seq 50000 > "sent/deep/$long/$long"
        printf '#!/bin/sh\necho ran' > sent/tool; chmod +x sent/tool
        ln -s ../tool sent/deep/link; : > sent/nothing; mkfifo sent/pipe
    - {do: create, as: box}
    - {do: files.upload_folder, with: {sandbox: $box, local: $local/sent, path: app}, want: {skipped: [pipe]}}
    - {do: run, with: {sandbox: $box, command: [app/deep/link]}, want: {stdout: "ran\n"}}
    - {do: files.download_folder, with: {sandbox: $box, path: app, local: $local/new/back}, want: {skipped: []}}
    - {shell: 'rm sent/pipe; diff -r --no-dereference sent new/back; test -x new/back/tool'}
    - {do: files.download_folder, with: {sandbox: $box, path: app, local: $local/small, max_bytes: 10000}, fails: {message: ~limit}}

- name: a download stays inside its target
  steps:
    - {shell: 'mkdir target outside; echo mine > outside/file; ln -s ../outside target/door; ln -s ../outside/file target/file'}
    - {do: create, as: box}
    - do: run
      with:
        sandbox: $box
        check: true
        command: mkdir door; echo x > door/file; echo x > file; ln -s /etc absolute; ln -s ../outside up; ln -s door/file via; ln -s file fine
    - do: files.download_folder
      with: {sandbox: $box, path: ., local: $local/target}
      want: {skipped: [absolute, "~^door/?$", door/file, up, via]}
    - {shell: 'ls -A outside target; cat outside/file target/fine', want: {stdout: "outside:\nfile\n\ntarget:\ndoor\nfile\nfine\nmine\nx\n"}}

- name: a watch reports changes, and a dropped one fails
  steps:
    - {do: create, as: box}
    - {do: files.watch, with: {sandbox: $box, path: .}, as: watch}
    - {do: files.make_folder, with: {sandbox: $box, path: new}}
    - {do: stream.read, with: {stream: $watch, until: created}, want: {items: [{path: ~new$}]}}
    - {proxy: {fault: drop}}
    - {do: stream.read, with: {stream: $watch, until: removed}, fails: {type: UnavailableError}}
