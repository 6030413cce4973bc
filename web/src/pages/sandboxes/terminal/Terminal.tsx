import { RunService } from "@gen/v1/run_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { Ear, Power, SquareTerminal } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";

import { messageOf, useChange } from "@/api";
import { Button, Confirm, Empty, Kbd, LinkButton, Notice, Refusal, Spinner, State, Untrusted } from "@/ui";

import type { Access } from "../access";
import { idleMinutes } from "../shells";
import { Unusable, Withheld } from "../Unusable";
import { Screen } from "./screen";
import type { Status } from "./session";
import css from "./Terminal.module.css";
import { type Shell, useShell } from "./useShell";

interface Props {
  sandbox: Sandbox;
  access: Access;
  /** It stays mounted behind the other tabs, and keeps its screen. */
  shown: boolean;
}

const spokenItem = "glovebox.terminal.spoken";
const phoneKeys = [["Esc", "\x1b"], ["Tab", "\t"], ["Ctrl-C", "\x03"], ["Ctrl-D", "\x04"], ["Up", "\x1b[A"], ["Down", "\x1b[B"]] as const;

export default function Terminal({ sandbox, access, shown }: Props): ReactElement {
  const parent = useRef<HTMLDivElement>(null);
  const bar = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const [spoken, setSpoken] = useState(localStorage.getItem(spokenItem) !== null);
  const [ending, setEnding] = useState(false);
  const signal = useChange(RunService.method.signalRun);

  const running = sandbox.state === "running";
  // The stream of a sandbox that has ended says how its shell did.
  const shell = useShell(sandbox.id, screen, shown && !access.withheld && (running || sandbox.state === "ended"));
  const { status } = shell;
  const open = status !== undefined && status.link !== "ended" && status.link !== "refused";
  const withheld = access.withheld || Boolean(status?.run.withheld);
  const typable = open && running && !withheld;

  useEffect(() => {
    let made: Screen | undefined;
    let gone = false;
    void Screen.loadFont().then(() => {
      if (gone || !parent.current) return;
      made = new Screen(parent.current, () => bar.current?.querySelector("button")?.focus());
      setScreen(made);
    });
    return () => {
      gone = true;
      made?.dispose();
    };
  }, []);
  useEffect(() => {
    if (!screen) return;
    screen.typable = typable;
    screen.spoken = spoken;
  }, [screen, typable, spoken]);
  const runId = status?.run.id;
  // A shell that was asked for takes the focus. One that was only found does not.
  useEffect(() => {
    if (runId && screen?.engaged) screen.focus();
  }, [screen, runId]);

  const toggleSpoken = (): void => {
    if (spoken) localStorage.removeItem(spokenItem);
    else localStorage.setItem(spokenItem, "on");
    setSpoken(!spoken);
  };
  const cover = withheld ? <Withheld access={access} what="The terminal's output" /> : !status && <Start sandbox={sandbox} access={access} shell={shell} />;

  return (
    <section className={css.frame} aria-label="Terminal" hidden={!shown}>
      <div className={css.stage}>
        <div ref={parent} className={css.screen} inert={Boolean(cover)} data-idle={!typable || undefined} />
        {cover && <div className={css.cover}>{cover}</div>}
      </div>
      {status && !cover && <Remark status={status} shell={shell} running={running} />}
      {typable && (
        <div className={css.keys}>
          {phoneKeys.map(([name, keys]) => (
            <Button key={name} size="small" onPointerDown={(event) => event.preventDefault()} onClick={() => screen?.press(keys)}>
              {name}
            </Button>
          ))}
        </div>
      )}
      <div ref={bar} className={css.bar} hidden={!status}>
        <span role="status">{status && <Link status={status} sandbox={sandbox} />}</span>
        <span id="terminal-way-out" className={css.hint}>
          <span className="unseen">Ctrl+M</span>
          <Kbd>Ctrl M</Kbd> leaves the terminal
        </span>
        <Button variant={spoken ? "default" : "quiet"} size="small" icon={Ear} label="Screen reader mode" aria-pressed={spoken} onClick={toggleSpoken} />
        {open && running && (
          <Button variant="quiet" size="small" icon={Power} onClick={() => setEnding(true)}>
            End shell
          </Button>
        )}
      </div>
      {ending && status && (
        <Confirm title="End this shell?" action="End shell" onClose={() => setEnding(false)} onConfirm={() => signal.mutateAsync({ id: status.run.id, signal: "KILL" })}>
          Everything that it has started ends with it, also what runs in the background. The sandbox goes on.
        </Confirm>
      )}
    </section>
  );
}

function Start({ sandbox, access, shell }: { sandbox: Sandbox; access: Access; shell: Shell }): ReactElement {
  if (sandbox.state !== "running") return <Unusable sandbox={sandbox} what="open a shell" />;
  if (shell.looking) return <Spinner />;
  const action = (
    <Button variant="primary" busy={shell.starting} onClick={shell.start}>
      Open a shell
    </Button>
  );
  return (
    <div className={css.start}>
      <Empty icon={SquareTerminal} title="Work inside this sandbox" action={action}>
        A shell has the same files and policy as the sandbox's other commands, and is logged as a run. It ends after {idleMinutes} minutes at an idle prompt.
      </Empty>
      {access.becomesAsker && <Notice tone="warn">This is another key's task. Once you open a shell, the two-person rule keeps you from approving its requests.</Notice>}
      <Refusal error={shell.startError} />
    </div>
  );
}

function Link({ status: { link, error }, sandbox }: { status: Status; sandbox: Sandbox }): ReactElement {
  if (link === "ended" || link === "refused") return <State state="ended">Disconnected</State>;
  if (sandbox.state !== "running") return <State state={sandbox.state} />;
  if (link === "reconnecting" || error) return <State state="waiting">Reconnecting</State>;
  return <State state={link} tone={link === "connected" ? "good" : "neutral"} />;
}

function Remark({ status: { link, run, error }, shell, running }: { status: Status; shell: Shell; running: boolean }): ReactNode {
  const again = running && (
    <Button variant="primary" size="small" busy={shell.starting} onClick={shell.start}>
      Open a new shell
    </Button>
  );
  const say = (words: ReactNode, action?: ReactNode): ReactElement => (
    <div className={css.remark}>
      <span role="status">{words}</span>
      {action}
    </div>
  );
  if (link === "ended" || link === "refused") {
    const failure = shell.startError ?? error;
    const ended = run.ending === "exited" ? `The shell exited with code ${run.exitCode}.` : "The shell has ended.";
    return say(<Untrusted text={failure ? messageOf(failure) : `${ended} ${run.message && messageOf(run.message)}`} />, again);
  }
  if (link === "waiting") {
    return say("This shell waits for an approval.", <LinkButton size="small" href={`/approvals/${run.approvalId}`}>View the approval</LinkButton>);
  }
  if (!running) return say("The shell stands still with its sandbox, and goes on after a resume.");
  if (link === "reconnecting") return say("The connection was lost. The shell goes on, and what you type is sent once it is back.");
  return Boolean(error) && say(<Untrusted text={`Your keys have not arrived. ${messageOf(error)}`} />);
}
