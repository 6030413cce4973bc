import type { Sandbox } from "@gen/v1/sandbox_pb";
import { CircleOff, EyeOff, Hourglass, Lock, Pause } from "lucide-react";
import type { ReactElement } from "react";

import { Card, Empty } from "@/ui";

import type { Access } from "./access";

/** Stands in for what needs a running sandbox. `what` ends the sentence "Resume it to …". */
export function Unusable({ sandbox: { state, endedAt, idle }, what }: { sandbox: Sandbox; what: string }): ReactElement {
  if (endedAt) return <Empty icon={CircleOff} title="This sandbox has ended">You can {what} only while a sandbox runs. Its runs are still here.</Empty>;
  if (state === "paused" || state === "pausing") {
    return <Empty icon={Pause} title={idle ? "This sandbox paused when it was idle" : "This sandbox is paused"}>Resume it to {what}. Looking at this page does not wake it.</Empty>;
  }
  return <Empty icon={Hourglass} title="This sandbox is not running yet">You can {what} as soon as it is.</Empty>;
}

export function Withheld({ access: { labels }, what }: { access: Pick<Access, "labels">; what: string }): ReactElement {
  return (
    <Empty icon={EyeOff} title={`${what} is withheld`}>
      This task has been given data labelled {labels.join(", ")}, and you are not cleared for all of it. An admin can give you a key or a group that is.
    </Empty>
  );
}

export function NotYours({ access }: { access: Access }): ReactElement {
  return (
    <Card flush>
      <Empty icon={Lock} title={access.runs ? "This is another key's task" : "Your role does not reach inside sandboxes"}>
        A sandbox's terminal and files are only for its task's key and for admins.
      </Empty>
    </Card>
  );
}
