import {
  Blocks, Box, Building2, ChartColumn, FileCheck, FileCode, KeyRound, Layers, LayoutDashboard, LockKeyhole, type LucideIcon,
  Route, ScrollText, Server, Settings, ShieldCheck, Users,
} from "lucide-react";
import { type ComponentType, lazy } from "react";

export interface Section {
  label: string;
  icon: LucideIcon;
  /** Its page gets this address and all below it. */
  path: string;
  /** The procedure that a role must have to see it, without the package. */
  needs: string;
  page: ComponentType;
}

/** Every page, as the sidebar groups them. */
export const groups: { name: string; sections: Section[] }[] = [
  {
    name: "",
    sections: [
      { label: "Overview", icon: LayoutDashboard, path: "/", needs: "SandboxService/ListSandboxes", page: lazy(() => import("./pages/overview")) },
      { label: "Approvals", icon: ShieldCheck, path: "/approvals", needs: "ApprovalService/ListApprovals", page: lazy(() => import("./pages/approvals")) },
      { label: "Sandboxes", icon: Box, path: "/sandboxes", needs: "SandboxService/ListSandboxes", page: lazy(() => import("./pages/sandboxes")) },
      { label: "Tasks", icon: Route, path: "/tasks", needs: "TaskService/ListTasks", page: lazy(() => import("./pages/tasks")) },
      { label: "Artifacts", icon: FileCheck, path: "/artifacts", needs: "ArtifactService/ListArtifacts", page: lazy(() => import("./pages/artifacts")) },
    ],
  },
  {
    name: "Configure",
    sections: [
      { label: "Policies", icon: FileCode, path: "/policies", needs: "PolicyService/ListPolicies", page: lazy(() => import("./pages/policies")) },
      { label: "Packs", icon: Blocks, path: "/packs", needs: "SandboxService/ListSandboxes", page: lazy(() => import("./pages/packs")) },
      { label: "Templates", icon: Layers, path: "/templates", needs: "TemplateService/ListTemplates", page: lazy(() => import("./pages/templates")) },
      { label: "Secrets", icon: LockKeyhole, path: "/secrets", needs: "SecretService/ListSecrets", page: lazy(() => import("./pages/secrets")) },
    ],
  },
  {
    name: "Tenant",
    sections: [
      { label: "Audit log", icon: ScrollText, path: "/audit", needs: "AuditService/ListEntries", page: lazy(() => import("./pages/audit")) },
      { label: "Usage", icon: ChartColumn, path: "/usage", needs: "UsageService/GetUsage", page: lazy(() => import("./pages/usage")) },
      { label: "Keys", icon: KeyRound, path: "/keys", needs: "KeyService/ListKeys", page: lazy(() => import("./pages/keys")) },
      { label: "Members", icon: Users, path: "/members", needs: "MemberService/ListMembers", page: lazy(() => import("./pages/members")) },
      { label: "Settings", icon: Settings, path: "/settings", needs: "TenantService/UpdateTenant", page: lazy(() => import("./pages/settings")) },
    ],
  },
  {
    name: "Operate",
    sections: [
      { label: "Tenants", icon: Building2, path: "/tenants", needs: "TenantService/CreateTenant", page: lazy(() => import("./pages/tenants")) },
      { label: "Hosts", icon: Server, path: "/hosts", needs: "FleetService/ListHosts", page: lazy(() => import("./pages/hosts")) },
    ],
  },
];

export const sections = groups.flatMap((group) => group.sections);

/** The section that an address lies in. */
export function sectionAt(path: string): Section | undefined {
  const first = `/${path.split("/")[1] ?? ""}`;
  return sections.find((section) => section.path === first);
}

export function admits(procedures: readonly string[], section: Section): boolean {
  return procedures.includes(`glovebox.v1.${section.needs}`);
}
