import { useQuery } from "@tanstack/react-query";
import type { ReactElement } from "react";

import { addressOf } from "@/api/address";
import { redeem } from "@/api/session";
import { Alone } from "@/shell/Alone";
import { CodeBlock, Refusal } from "@/ui";

const token = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname + location.search);
const redeemed = token ? redeem(token).then((name) => location.replace(addressOf("/", name))) : undefined;

export default function SignIn(): ReactElement {
  const { error } = useQuery({ queryKey: ["redeem"], queryFn: () => redeemed?.then(() => true) ?? false, retry: false });
  return (
    <Alone title="Sign in to Glovebox">
      <Refusal error={error} />
      <CodeBlock label="The command that prints a sign-in link" text="glovebox console" copy />
    </Alone>
  );
}
