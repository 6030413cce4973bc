import type { Pack } from "@gen/tools/v1/pack_pb";
import { FileX } from "lucide-react";
import { type ReactElement, useMemo } from "react";

import { Preview } from "@/preview";
import { Card, Empty, Row, Select, useParam } from "@/ui";

export function Files({ pack: { files } }: { pack: Pack }): ReactElement {
  const [path, setPath] = useParam("file", "pack.yaml");
  const file = files.find((each) => each.path === path) ?? files[0];
  const content = useMemo(() => new Uint8Array(file?.content ?? []), [file]);
  if (!file) {
    return (
      <Card>
        <Empty icon={FileX} title="Its files cannot be read" />
      </Card>
    );
  }
  return (
    <>
      <Row>
        <Select mono aria-label="File" options={files.map((each) => each.path)} value={file.path} onValue={setPath} />
        <span className="muted small">An approval pins every byte of {files.length === 1 ? "this file" : `these ${files.length} files`}.</span>
      </Row>
      <Preview key={file.path} name={file.path} content={content} cut={false} height={720} />
    </>
  );
}
