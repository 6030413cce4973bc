import type { EgressVerdict } from "@gen/v1/policy_pb";
import { type ComponentProps, type ReactElement, type ReactNode, useRef, useState } from "react";

import type { EditorHandle } from "@/editor";
import { Split, toneOf, useParam } from "@/ui";

import { useCheck } from "./checks";
import { policyKeys, Reference } from "./Reference";
import { Sheet } from "./Sheet";
import { TestBox } from "./TestBox";

type Props = Omit<ComponentProps<typeof Sheet>, "label" | "check" | "mark"> & { children?: ReactNode };

/** A policy's editor beside the test box, which points at the line that decides. */
export function Workbench({ children, ...sheet }: Props): ReactElement {
  const { draft, onSave } = sheet;
  const [trust] = useParam("trust");
  const check = useCheck("policy", draft.text, { trust });
  const [verdict, setVerdict] = useState<EgressVerdict>();
  const editor = useRef<EditorHandle>(null);
  const mark = verdict?.source === "policy" ? { line: verdict.line, tone: toneOf(verdict.outcome), title: verdict.reason } : undefined;
  return (
    <Split
      aside={
        <>
          <TestBox policy={draft.text} broken={check.unreadable} onVerdict={setVerdict} onLine={(line) => editor.current?.goTo(line)} onPolicy={onSave && draft.setText} />
          <Reference entries={policyKeys} />
        </>
      }
    >
      {children}
      <Sheet {...sheet} ref={editor} label="Policy" check={check} mark={mark} />
    </Split>
  );
}
