// The official TypeScript client, set up from $SETTINGS as `glovebox mcp config` prints them.
// Each line of input is a call, or `{}` to list the tools, and gets one line of output.
const readline = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main() {
  const server = JSON.parse(process.env.SETTINGS).mcpServers.glovebox;
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    server.url
      ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
      : new StdioClientTransport(server),
  );
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { timeout, ...call } = JSON.parse(line);
    const progress = [];
    const options = { timeout, onprogress: (news) => progress.push(news) };
    const answer = call.name ? client.callTool(call, undefined, options) : client.listTools();
    console.log(JSON.stringify(await answer.then((result) => ({ result, progress }), (error) => ({ thrown: error.message }))));
  }
  await client.close();
}

main();
