import { Code, ConnectError } from "@connectrpc/connect";
import { FileService } from "@gen/v1/file_pb";
import { type ReactElement, useState } from "react";

import { useChange } from "@/api";
import { Confirm, Field, FormDialog, Input, plural, toast, Untrusted } from "@/ui";

import css from "./Files.module.css";
import { faultOf, join, nameOf, parentOf, tidy } from "./paths";
import { find, type Place } from "./place";

interface Props {
  place: Place;
  onClose: () => void;
}

// A move would replace what has the name, and making a folder would pass over it.
async function mustBeFree(place: Place): Promise<void> {
  if (await find(place)) throw new ConnectError("something in this folder has that name already", Code.AlreadyExists);
}

function NameDialog({ first = "", onName, ...dialog }: { title: string; action: string; first?: string; onName: (name: string) => Promise<void>; onClose: () => void }): ReactElement {
  const [name, setName] = useState(first);
  const fault = faultOf(name);
  return (
    <FormDialog {...dialog} disabled={!name || name === first || Boolean(fault)} onSubmit={() => onName(name)}>
      <Field label="Name" error={fault}>
        <Input mono value={name} onValue={setName} onFocus={({ target }) => target.select()} />
      </Field>
    </FormDialog>
  );
}

export function NewFolder({ place, onClose }: Props): ReactElement {
  const make = useChange(FileService.method.makeFolder);
  const onName = async (name: string): Promise<void> => {
    const folder = { ...place, path: join(place.path, name) };
    await mustBeFree(folder);
    await make.mutateAsync(folder);
  };
  return <NameDialog title="New folder" action="Create folder" onName={onName} onClose={onClose} />;
}

export function Rename({ place, onClose }: Props): ReactElement {
  const move = useChange(FileService.method.moveFile);
  const onName = async (name: string): Promise<void> => {
    const destination = join(parentOf(place.path), name);
    await mustBeFree({ ...place, path: destination });
    await move.mutateAsync({ ...place, destination });
  };
  return <NameDialog title="Rename" action="Rename" first={nameOf(place.path)} onName={onName} onClose={onClose} />;
}

export function Delete({ place, type, onClose }: Props & { type: string }): ReactElement {
  const remove = useChange(FileService.method.removeFile);
  const confirm = async (): Promise<void> => {
    await remove.mutateAsync({ ...place, recursive: type === "folder" });
    toast("Deleted");
  };
  const follows = { folder: "It goes with all that it holds.", link: "What it points to stays." }[type] ?? "";
  return (
    <Confirm title={`Delete this ${type === "other" ? "file" : type}?`} action="Delete" onClose={onClose} onConfirm={confirm}>
      <p className={css.named}><Untrusted text={place.path} mono exact /></p>
      {follows} This cannot be undone.
    </Confirm>
  );
}

export function Replace({ names, onClose, onConfirm }: { names: string[]; onClose: () => void; onConfirm: () => void }): ReactElement {
  const shown = names.slice(0, 5);
  return (
    <Confirm title="Replace what is here?" action="Replace" onClose={onClose} onConfirm={async () => onConfirm()}>
      <div className={css.named}>
        {shown.map((name) => <Untrusted key={name} text={name} mono cut />)}
        {names.length > shown.length && <span className="muted small">and {plural(names.length - shown.length, "more", "more")}</span>}
      </div>
      A file of the same name is overwritten, and so is one that a link of that name points to. Folders are merged.
    </Confirm>
  );
}

export function GoToPath({ place, onClose, onPath }: Props & { onPath: (path: string) => void }): ReactElement {
  const [path, setPath] = useState(place.path);
  return (
    <FormDialog title="Go to a path" action="Go" onClose={onClose} onSubmit={async () => onPath(tidy(path))}>
      <Field label="Path" hint="A folder or a file, such as /outputs.">
        <Input mono value={path} maxLength={4095} onValue={setPath} />
      </Field>
    </FormDialog>
  );
}
