import { type Artifact, ArtifactService } from "@gen/v1/artifact_pb";
import { Download, EyeOff, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";

import { client, download } from "@/api";
import { Panel, StreamPreview } from "@/preview";
import { Button, Empty, toastError } from "@/ui";

import { nameOf } from "./words";

/** An artifact's preview and download, or why there is none. */
export function Content({ artifact, height }: { artifact: Artifact; height: number }): ReactElement {
  const { id, state, path, size, labels } = artifact;
  const [saving, setSaving] = useState(false);
  if (state === "rejected" || state === "expired") {
    return (
      <Panel title="Preview">
        <Empty icon={Trash2} title="Its bytes are deleted">
          {state === "rejected" ? "It was rejected, or its staged copy was found altered." : "It was not promoted in time."}
        </Empty>
      </Panel>
    );
  }
  if (artifact.withheld) {
    return (
      <Panel title="Preview">
        <Empty icon={EyeOff} title="Withheld from you">
          It is labelled {labels.join(", ")}. Until it is promoted, only a key or a member that is cleared for that can read it.
        </Empty>
      </Panel>
    );
  }
  const save = (): void => {
    setSaving(true);
    download(nameOf(artifact) + (artifact.source === "folder" ? ".tar" : ""), `/v1/artifacts/${id}/content`)
      .catch(toastError)
      .finally(() => setSaving(false));
  };
  return (
    <StreamPreview
      id={id}
      name={path}
      size={size}
      height={height}
      source={(signal) => client(ArtifactService).readArtifact({ id }, { signal })}
      actions={<Button variant="quiet" size="small" icon={Download} label="Download" busy={saving} onClick={save} />}
    />
  );
}
