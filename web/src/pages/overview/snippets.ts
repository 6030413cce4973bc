export interface Snippet {
  id: string;
  name: string;
  steps: { title: string; note?: string; code: string }[];
}

interface Instance {
  url: string;
  /** Empty if the instance does not say. */
  toolsUrl: string;
  /** Empty for the tenant's default. */
  isolation: string;
}

const clone = "PATH/TO/glovebox";
const fromClone = `${clone} stands for your clone of Glovebox.`;

/** For each client, the way to a first run. */
export function snippetsFor({ url, toolsUrl, isolation }: Instance): [Snippet, ...Snippet[]] {
  const connect = { title: "Point it at this instance", code: `export GLOVEBOX_URL=${url}\nexport GLOVEBOX_KEY=YOUR_KEY` };
  const named = (text: string): string => (isolation ? text : "");
  return [
    {
      id: "cli",
      name: "CLI",
      steps: [connect, { title: "Run a command", code: `glovebox run ${named(`--isolation ${isolation} `)}-- python3 -c 'print(6 * 7)'` }],
    },
    {
      id: "python",
      name: "Python",
      steps: [
        { title: "Install the SDK", note: fromClone, code: `pip install ${clone}/sdk/python` },
        connect,
        {
          title: "Run a command",
          note: "Save this as first.py, and run python3 first.py.",
          code: `from glovebox import Sandbox

with Sandbox.create(${named(`isolation="${isolation}"`)}) as sandbox:
    print(sandbox.run("python3 -c 'print(6 * 7)'").stdout)`,
        },
      ],
    },
    {
      id: "typescript",
      name: "TypeScript",
      steps: [
        { title: "Install the SDK", note: fromClone, code: `npm install ${clone}/sdk/typescript` },
        connect,
        {
          title: "Run a command",
          note: "Save this as first.mjs, and run node first.mjs.",
          code: `import { Sandbox } from "glovebox";

const sandbox = await Sandbox.create(${named(`{ isolation: "${isolation}" }`)});
const result = await sandbox.run("python3 -c 'print(6 * 7)'");
console.log(result.stdout);
await sandbox.kill();`,
        },
      ],
    },
    {
      id: "go",
      name: "Go",
      steps: [
        { title: "Add the SDK to your module", note: fromClone, code: `go mod edit -replace github.com/glovebox-dev/glovebox/sdk/go=${clone}/sdk/go` },
        connect,
        {
          title: "Run a command",
          note: "Save this as main.go, and run go mod tidy && go run main.go.",
          code: `package main

import (
	"context"
	"fmt"
	"log"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

func main() {
	client, err := glovebox.New(glovebox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := client.Run(context.Background(),
		glovebox.SandboxOptions{${named(`Isolation: "${isolation}"`)}},
		glovebox.Command{Args: []string{"python3", "-c", "print(6 * 7)"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(run.Stdout)
}`,
        },
      ],
    },
    {
      id: "curl",
      name: "curl",
      steps: [
        connect,
        {
          title: "Run a command",
          code: `curl -s "$GLOVEBOX_URL/v1/runs" \\
  -H "Authorization: Bearer $GLOVEBOX_KEY" \\
  -d '{"command": ["python3", "-c", "print(6 * 7)"]${named(`, "isolation": "${isolation}"`)}}'`,
        },
      ],
    },
    {
      id: "mcp",
      name: "MCP",
      steps: [
        {
          title: "Add the server to your client",
          note: `Save this as .mcp.json, and keep it out of version control.${toolsUrl ? "" : " An operator knows the tool layer's address."}`,
          code: JSON.stringify({ mcpServers: { glovebox: { type: "http", url: `${toolsUrl || "TOOLS_URL"}/mcp`, headers: { Authorization: "Bearer YOUR_KEY" } } } }, null, 2),
        },
      ],
    },
  ];
}
