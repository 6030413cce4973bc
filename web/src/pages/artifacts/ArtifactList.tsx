import { type Artifact, ArtifactService } from "@gen/v1/artifact_pb";
import { EyeOff, File, FileArchive, FileCheck, FileCode, FileImage, FileSpreadsheet, FileText, type LucideIcon, X } from "lucide-react";
import type { ReactElement } from "react";

import { useList } from "@/api";
import { Button, bytes, Card, type Column, Empty, Id, Labels, ListTable, Page, Row, Segmented, shortId, Time, Untrusted, useParam } from "@/ui";

import { Standing } from "./Standing";
import { nameOf } from "./words";

const states = [["", "All"], ["staged", "Staged"], ["promoted", "Promoted"], ["rejected", "Rejected"], ["expired", "Expired"]] as const;

const icons: [RegExp, LucideIcon][] = [
  [/\.(csv|tsv|xlsx|parquet)$/i, FileSpreadsheet],
  [/\.(png|jpe?g|gif|webp)$/i, FileImage],
  [/\.(zip|tar|t?gz|zst)$/i, FileArchive],
  [/\.(json|ya?ml|html?|svg|xml|py|[jt]s|sh|sql)$/i, FileCode],
  [/\.(txt|md|log|pdf)$|^std(out|err)$/i, FileText],
];

function Name({ artifact }: { artifact: Artifact }): ReactElement {
  const Icon = artifact.withheld ? EyeOff : (icons.find(([ending]) => ending.test(artifact.path))?.[1] ?? File);
  return (
    <Row nowrap>
      <Icon className="muted" />
      <Untrusted text={artifact.path.replace(/^\/outputs\//, "") || nameOf(artifact)} cut exact />
      {artifact.labels.length > 0 && <Labels labels={artifact.labels.slice(0, 2)} nowrap />}
    </Row>
  );
}

const columns: Column<Artifact>[] = [
  { name: "Artifact", grow: true, cell: (artifact) => <Name artifact={artifact} /> },
  { name: "State", cell: (artifact) => <Standing artifact={artifact} /> },
  { name: "Size", right: true, wide: true, cell: ({ size, withheld }) => (withheld ? "–" : bytes(size)) },
  { name: "Task", wide: true, cell: ({ taskId }) => <Id id={taskId} href={`/tasks/${taskId}`} /> },
  { name: "Made", right: true, wide: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export function ArtifactList(): ReactElement {
  const [asked, setState] = useParam("state");
  const state = states.find(([each]) => each === asked)?.[0] ?? "";
  const [taskId, setTask] = useParam("task");
  const list = useList(ArtifactService.method.listArtifacts, { state, taskId, pageSize: 50 });
  return (
    <Page title="Artifacts" description="Files that sandboxes made. Each stays staged until its promotion is approved.">
      <Row>
        <Segmented label="State" value={state} options={states} onValue={setState} />
        {taskId && (
          <Button icon={X} title="Show every task's" onClick={() => setTask("")}>
            <Untrusted text={shortId(taskId).slice(0, 32)} mono />
          </Button>
        )}
      </Row>
      <Card flush>
        <ListTable
          label="Artifacts"
          list={list}
          columns={columns}
          rowKey={({ id }) => id}
          href={({ id }) => `/artifacts/${id}`}
          empty={
            <Empty icon={FileCheck} title={state ? `No artifact is ${state}` : "No artifacts yet"}>
              A file that a command leaves in <code>/outputs</code> is staged here when its run ends.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}
