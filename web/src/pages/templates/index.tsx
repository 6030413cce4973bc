import { TemplateService } from "@gen/v1/template_pb";
import { Hammer, Lock, SearchX } from "lucide-react";
import { lazy, type ReactElement } from "react";
import { useRoute } from "wouter";

import { useCan, useList } from "@/api";
import { Badge, Button, Card, Empty, LinkButton, ListTable, mebibytes, Notice, Page, Row, SearchInput, Time, toneOf, Untrusted, useParam } from "@/ui";

import { type Build, forgetBuild, useBuild } from "./build";
import { contentsOf } from "./contents";
import { TemplatePage } from "./TemplatePage";

const BuildPage = lazy(async () => ({ default: (await import("./BuildPage")).BuildPage }));

export default function Templates(): ReactElement {
  const name = useRoute("/templates/:name")[1]?.name;
  const mayBuild = useCan(TemplateService.method.buildTemplate);
  // No template's name starts with an underscore.
  if (name !== "_new") return name ? <TemplatePage key={name} name={name} /> : <TemplateList mayBuild={mayBuild} />;
  if (mayBuild) return <BuildPage />;
  return (
    <Page title="Build a template" parents={[{ href: "/templates", label: "Templates" }]}>
      <Empty icon={Lock} title="Only an admin builds templates" />
    </Page>
  );
}

function TemplateList({ mayBuild }: { mayBuild: boolean }): ReactElement {
  const list = useList(TemplateService.method.listTemplates, {});
  const build = useBuild();
  const [search, setSearch] = useParam("q");
  const found = list.data?.filter(({ name, digest }) => [name, digest].some((text) => text.includes(search.trim().toLowerCase())));
  const anyOwn = list.data?.some(({ builtIn }) => !builtIn) ?? false;
  const actions = mayBuild && (
    <LinkButton variant="primary" icon={Hammer} href="/templates/_new">
      Build a template
    </LinkButton>
  );
  return (
    <Page title="Templates" description="The root file systems that sandboxes start from." actions={actions}>
      {build && build.state !== "ready" && build.state !== "cancelled" && <Unfinished build={build} />}
      <Row>
        <SearchInput label="Search names and digests" value={search} onValue={setSearch} />
      </Row>
      <Card flush>
        <ListTable
          label="Templates"
          list={{ ...list, data: found }}
          empty={<Empty icon={SearchX} title="No template matches" />}
          rowKey={({ name }) => name}
          href={({ name }) => `/templates/${name}`}
          columns={[
            { name: "Name", cell: ({ name }) => name },
            {
              name: "About",
              grow: true,
              cell: (template) => (
                <Row nowrap className="muted">
                  {template.builtIn && <Badge>Built in</Badge>}
                  <Untrusted text={contentsOf(template)} cut />
                </Row>
              ),
            },
            { name: "Digest", wide: true, cell: ({ digest }) => (digest ? <span className="mono">{digest.replace(/^\w+:/, "").slice(0, 12)}</span> : <span className="muted">Not built yet</span>) },
            anyOwn && { name: "Size", right: true, cell: ({ sizeMib }) => sizeMib > 0 && mebibytes(sizeMib) },
            anyOwn && { name: "Updated", wide: true, right: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
          ]}
        />
      </Card>
      {mayBuild && (
        <p className="muted small">
          To start from a registry's image, run <code>glovebox template import NAME IMAGE</code>. Glovebox itself never calls a registry.
        </p>
      )}
    </Page>
  );
}

function Unfinished({ build: { name, state } }: { build: Build }): ReactElement {
  const actions = (
    <Row nowrap>
      {state === "failed" && (
        <Button size="small" variant="quiet" onClick={forgetBuild}>
          Dismiss
        </Button>
      )}
      <LinkButton size="small" href="/templates/_new">
        View log
      </LinkButton>
    </Row>
  );
  return <Notice tone={toneOf(state)} icon={Hammer} title={state === "failed" ? `The build of ${name} failed` : `Building ${name}`} action={actions} />;
}
