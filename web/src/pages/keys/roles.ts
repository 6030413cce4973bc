/** What each role may do, from the narrowest to the widest. */
export const roles = {
  agent: "Calls approved packs, over MCP or REST, and nothing else. It cannot open the console.",
  runner: "Runs sandboxes and commands in its own tasks, and calls packs. For SDKs and the CLI.",
  auditor: "Reads the audit log, usage and invoices. Sees commands but no output, and changes nothing.",
  approver: "Approves or denies what stops at the gate, and promotes artifacts. Runs nothing.",
  admin: "Runs, approves and audits in every task, and manages all that the tenant has.",
};

export type Role = keyof typeof roles;

export function isRole(word: string): word is Role {
  return Object.hasOwn(roles, word);
}
