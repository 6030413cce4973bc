import type { ReactElement } from "react";
import { Link } from "wouter";

import { Card, CodeBlock, Stack } from "@/ui";

/** How an instance gets an identity provider. */
export function SetUp(): ReactElement {
  const command = [
    `glovebox up --console-url ${location.origin}`,
    "--oidc-issuer https://id.corp.example",
    "--oidc-client-id glovebox",
    "--oidc-client-secret-file client.secret",
  ].join(" \\\n  ");
  return (
    <Card title="Single sign-on is not set up" description="An operator connects an OpenID Connect provider once, for all tenants. You can map groups before then.">
      <Stack gap={3} className="small">
        <p>Register a client for the code flow at the provider, with this redirect URI:</p>
        <CodeBlock label="Redirect URI" text={`${location.origin}/console/_/auth/callback`} copy />
        <p>
          Then restart the instance, or every <code>serve api</code>, with the provider's details:
        </p>
        <CodeBlock label="Command" text={command} copy nowrap />
        <p className="muted">
          Until then, give a person <Link href="/keys">a key</Link>. With it, <code>glovebox console</code> prints a link that signs them in.
        </p>
      </Stack>
    </Card>
  );
}
