import { KeyService } from "@gen/v1/key_pb";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { useCan, useSettings } from "@/api";
import { Card, CodeBlock, Loaded, Segmented, Stack, useParam } from "@/ui";

import css from "./quickstart.module.css";
import { snippetsFor } from "./snippets";

export function Connect({ isolation }: { isolation: string }): ReactElement {
  const makesKeys = useCan(KeyService.method.createKey);
  const [client, setClient] = useParam("client", "python");
  const settings = useSettings();
  return (
    <Card title="Connect your agent" description="The same run from your own code, or as tools over MCP.">
      <Loaded read={settings}>
        {({ toolsUrl }) => {
          const snippets = snippetsFor({ url: location.origin, toolsUrl, isolation });
          const { id, steps } = snippets.find((snippet) => snippet.id === client) ?? snippets[0];
          return (
            <Stack>
              <Segmented label="Client" value={id} options={snippets.map((snippet) => [snippet.id, snippet.name])} onValue={setClient} />
              <ol className={css.steps}>
                <li>
                  <h3>Get a key</h3>
                  <p className="muted small">
                    {makesKeys ? <Link href="/keys">Create a key</Link> : "Ask an admin for a key"} with the role{" "}
                    <code>{id === "mcp" ? "agent" : "runner"}</code>, and use it as <code>YOUR_KEY</code>.
                  </p>
                </li>
                {steps.map(({ title, note, code }) => (
                  <li key={title}>
                    <h3>{title}</h3>
                    {note && <p className="muted small">{note}</p>}
                    <CodeBlock label={title} text={code} copy nowrap={code.includes("\n")} maxHeight={520} />
                  </li>
                ))}
              </ol>
            </Stack>
          );
        }}
      </Loaded>
    </Card>
  );
}
