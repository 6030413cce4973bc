import type { Kind } from "./checks";
import type { Entries } from "./Reference";

/** One of the texts that hold for a whole tenant. */
export interface TenantText {
  kind: Exclude<Kind, "policy">;
  name: string;
  about: string;
  /** What saving it does. */
  effect: string;
  /** What it means to have none. */
  blank: string;
  example: string;
  keys: Entries;
}

export const ceiling: TenantText = {
  kind: "ceiling",
  name: "Ceiling",
  about: "The most that any policy of this tenant may allow.",
  effect: "It binds live sandboxes at once. Requests and connections that it no longer allows are cut.",
  blank: "An empty ceiling allows nothing, so no sandbox has a network.",
  example: `egress:
  presets: ["*"]
  allow:
    - {host: "*", tls: required, methods: [GET, HEAD]}
    - {host: "*.corp.example", scopes: ["*"]}
    - {host: pay.corp.example, risk: billing}
`,
  keys: [
    ['host: "*"', "Any host that a policy names. Without `port`, `tls` or `protocol`, a rule covers all of them"],
    ["presets, scopes, accepts", 'The presets, secrets and labels that a policy may use. `["*"]` is any'],
    ["risk", "From `read` to `write`, `billing`, `deploy` and `pii`. Above `read`, writes stop at the gate"],
    ["deny", "Rules that no policy can lift"],
    ["default: public", "Lets a policy open every public host"],
  ],
};

export const rego: TenantText = {
  kind: "rego",
  name: "Rego",
  about: "Refuses what the rules allow, and can never allow more.",
  effect: "It binds live sandboxes at once. An error while it runs refuses the request.",
  blank: "There is no module, so policies and ceilings alone decide.",
  example: `package glovebox.tenant

deny contains sprintf("%s is production", [input.host]) if {
	endswith(input.host, ".prod.example")
	not input.method in {"GET", "HEAD"}
}
`,
  keys: [
    ['deny contains "…" if', "Refuses a request, with this reason"],
    ["input.host, port, protocol", "The protocol is `https`, `http`, `passthrough` or `tcp`"],
    ["input.method, path, upgrade", "It runs once for each reading of the path. A connection has no method or path"],
    ["input.tenant, trust, labels", "Those of the task"],
    ["input.scopes, risk", "What the rules and the ceilings gave"],
  ],
};

export const standing: TenantText = {
  kind: "rules",
  name: "Standing rules",
  about: "Decide, without a person, some of what stops at the gate.",
  effect: "They replace all the rules. What a permit matches is approved without a person.",
  blank: "There are no rules, so a person decides on all that stops at the gate.",
  example: `two_approvers: [deploy]
permit:
  - name: small-charges
    scope: "shop:charge"
    host: api.shop.example
    methods: [POST]
    paths: [/v1/charges]
    body:
      - {field: amount, min: 0, max: 100}
    count: 50
    per: 1h
deny:
  - {name: no-refunds, host: api.shop.example, paths: ["/v1/refunds/**"]}
`,
  keys: [
    ["deny", "Comes first. A match refuses the act, with its `reason`"],
    ["permit", "The first match approves it, up to `count` times in each `per`"],
    ["two_approvers", "The risks that take two people"],
    ["kind", "`request`, `call`, `execution`, `promotion` or `connection`"],
    ["host, methods, paths, body", "Conditions, like `risks`, `scope`, `packs` and `port`. All must hold"],
  ],
};
