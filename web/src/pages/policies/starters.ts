import { BookOpenText, GlobeLock, HandCoins, type LucideIcon, Package } from "lucide-react";

export interface Starter {
  id: string;
  icon: LucideIcon;
  name: string;
  about: string;
  text: string;
}

export const offline: Starter = {
  id: "offline",
  icon: GlobeLock,
  name: "No network",
  about: "The defaults: a read-only root, and nothing let out.",
  text: `# Nothing is let out until a rule here allows it.
egress:
  default: deny
`,
};

export const starters: Starter[] = [
  offline,
  {
    id: "packages",
    icon: Package,
    name: "Install packages",
    about: "Download from pip's and npm's indexes, and never publish.",
    text: `# A preset allows what an installer downloads. There are also apt, git and go.
egress:
  presets: [pip, npm]
`,
  },
  {
    id: "reader",
    icon: BookOpenText,
    name: "Read one API",
    about: "GET from one host, with a path that stays closed.",
    text: `egress:
  allow:
    - host: api.tickets.example
      methods: [GET]
      paths: ["/v1/tickets/**"]
  deny:
    - host: api.tickets.example
      paths: ["/v1/tickets/*/export"]
      reason: no bulk exports
`,
  },
  {
    id: "approved",
    icon: HandCoins,
    name: "Write with approval",
    about: "Reads pass, and each write waits for a person.",
    text: `egress:
  allow:
    - host: api.shop.example
      methods: [GET, POST]
      paths: ["/v1/**"]
      risk: billing  # Each write waits at the gate.
limits:
  writes: 20
`,
  },
];
