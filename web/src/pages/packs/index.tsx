import { ConnectorService } from "@gen/tools/v1/connector_pb";
import { PackService } from "@gen/tools/v1/pack_pb";
import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { refreshService, useEvents } from "@/api";

import { PackList } from "./PackList";
import { PackPage } from "./PackPage";

/** The tool layer announces a change before it holds, so the read that its event causes can come too early. */
const readAgainMs = [1000, 5000, 20_000];

export default function Packs(): ReactElement {
  const [, params] = useRoute("/packs/:name/:tab?");
  useEvents(({ type }) => {
    const service = type.startsWith("pack.") ? PackService : type.startsWith("connector.") && ConnectorService;
    if (service) for (const ms of readAgainMs) setTimeout(() => void refreshService(service.name), ms);
  });
  return params ? <PackPage key={params.name} name={params.name} tab={params.tab ?? ""} /> : <PackList />;
}
