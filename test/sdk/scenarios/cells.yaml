- name: Python cells
  steps:
    - {do: create, as: box}
    - {do: cell, with: {sandbox: $box, code: "x = 6\nprint('é')\nx * 7"}, want: {ending: ok, stdout: "é\n", text: "42", value: "#42"}}
    - do: cell
      with: {sandbox: $box, code: "{'n': [float('nan'), float('inf'), -float('inf'), 0.5, -2**70, 2**53 + 1], 's': 'NaN \"1\"', 'b': [True, None]}"}
      want:
        value:
          n: ["#NaN", "#Infinity", "#-Infinity", "#0.5", "#-1180591620717411303424", "#9007199254740993"]
          s: NaN "1"
          b: [true, null]
    - {do: cell, with: {sandbox: $box, code: 1 / 0}, want: {ending: error, error: {name: ZeroDivisionError, traceback: ~division by zero}}}
    - do: cell
      with: {sandbox: $box, code: "import time\nprint('begun', flush=True)\ntime.sleep(600)", on_output: interrupt}
      want: {ending: interrupted}
    - {do: cell, with: {sandbox: $box, code: x}, want: {value: "#6"}}
    - do: cell
      with:
        sandbox: $box
        code: |
          class Chart:
              def _repr_png_(self):
                  return b"\x89PNG\r\n\x1a\n"
          Chart()
      want: {results: [{png_hex: 89504e470d0a1a0a}]}

- name: JavaScript cells, kernels and dropped connections
  steps:
    - {shell: seq -f '%g€' 30000, as: numbers}
    - {do: create, as: box}
    - {do: kernels.create, with: {sandbox: $box, language: javascript}, as: kernel}
    - {proxy: {method: StreamCell, fault: lose}}
    - {do: cell, with: {sandbox: $box, kernel: $kernel, code: "globalThis.n = (globalThis.n ?? 0) + 1"}, want: {value: "#1"}}
    - {do: cell, with: {sandbox: $box, kernel: $kernel, code: "[n, 2n ** 64n, NaN]"}, want: {value: ["#1", "#18446744073709551616", "#NaN"]}}
    - do: cell
      with: {sandbox: $box, kernel: $kernel, code: "[{n: 2n ** 62n + 1n, f: 0.5}, {n: 2, f: Infinity}]"}
      want: {results: [{table: {columns: [n, f], rows: [["#4611686018427387905", "#0.5"], ["#2", "#Infinity"]], total_rows: 2}}]}
    - {proxy: {method: StreamCell, fault: end, after: 1000}}
    - {proxy: {method: AttachCell, fault: cut, after: 10}}
    - do: cell
      with:
        sandbox: $box
        kernel: $kernel
        on_output: collect
        code: |
          for (let i = 0; i < 30; i++) console.log(Array.from({length: 1000}, (_, j) => `${i * 1000 + j + 1}€`).join("\n"))
      want: {streamed_stdout: $numbers.stdout, ending: ok}
    - {do: kernels.restart, with: {sandbox: $box, kernel: $kernel}}
    - {do: cell, with: {sandbox: $box, kernel: $kernel, code: n}, want: {ending: error, error: {name: ReferenceError}}}
    - {do: kernels.delete, with: {sandbox: $box, kernel: $kernel}}
    - {do: cell, with: {sandbox: $box, kernel: $kernel, code: "1"}, fails: {type: NotFoundError}}
