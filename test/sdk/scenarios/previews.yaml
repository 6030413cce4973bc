- name: a preview reaches a port
  steps:
    - {do: create, as: box}
    - {do: start, with: {sandbox: $box, command: 'echo hello > page; exec python3 -m http.server 8000 --bind 127.0.0.1'}, as: server}
    - {do: process.read, with: {process: $server, until: Serving}}
    - {do: process.detach, with: {process: $server}}
    - {do: sandbox.ports, with: {sandbox: $box}, want: {items: [8000]}}
    - {do: sandbox.preview, with: {sandbox: $box, port: 8000}, as: preview, want: {port: 8000, url: ~^http}}
    - shell: &fetch 'curl -s --noproxy "*" -H "Glovebox-Preview-Token: $TOKEN" -w "%{http_code}" "$URL/page"'
      with: &preview {URL: $preview.direct_url, TOKEN: $preview.token}
      want: {stdout: "hello\n200"}
    - {do: sandbox.previews, with: {sandbox: $box}, want: {items: [{id: $preview, token: ""}]}}
    - {do: previews.delete, with: {id: $preview}}
    - {shell: *fetch, with: *preview, want: {stdout: '~40\d$'}}
