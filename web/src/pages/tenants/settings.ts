import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";
import type { TenantSettings, TenantSettingsSchema } from "@gen/v1/tenant_pb";

import { isolations } from "@/api";
import { count } from "@/ui";

export type Name = Exclude<keyof TenantSettings, `$${string}`>;

/** Settings as they are typed. */
export type Draft = Partial<Record<Name, string>>;

export type Setting = {
  label: string;
  hint?: string;
  /** The tenant's own admin may change it too. */
  own?: boolean;
} & (
  | { kind: "number"; least: number; most: number; fractions?: boolean }
  | { kind: "choice"; options: readonly (string | readonly [string, string])[] }
  | { kind: "text"; language: "yaml" | "rego" | "text"; placeholder: string }
  | { kind: "flag" | "money" | "duration" }
);

export const settingOf: Record<Name, Setting> = {
  minIsolation: { kind: "choice", options: isolations, label: "Least isolation", hint: "A request gets this or an error, never less." },
  defaultIsolation: { kind: "choice", options: [["", "As for trust code"], ...isolations], label: "Default isolation", hint: "If a request names no trust either." },
  maxSandboxes: { kind: "number", least: 0, most: 1e9, label: "Live sandboxes", hint: "At any one time." },
  requestsPerSecond: { kind: "number", least: 1, most: 1e6, label: "Calls per second", hint: "At each API replica." },
  budget: { kind: "money", label: "Monthly budget", hint: "Work stops once it is spent." },
  maxCpus: { kind: "number", least: 0.1, most: 1024, fractions: true, label: "CPUs" },
  maxMemoryMib: { kind: "number", least: 16, most: 2 ** 24, label: "Memory, MiB" },
  maxDiskMib: { kind: "number", least: 0, most: 2 ** 24, label: "Scratch disk, MiB" },
  maxProcesses: { kind: "number", least: 16, most: 1e6, label: "Processes" },
  maxTtl: { kind: "duration", label: "Time to live", hint: "Such as 30m, 24h or 7d." },
  twoPerson: { kind: "flag", label: "Two-person rule", hint: "Nobody may approve what a key of their own asks for." },
  keyWritesPerHour: { kind: "number", least: 0, most: 1e9, own: true, label: "Risky writes per hour", hint: "By the tasks of one key." },
  ceiling: {
    kind: "text",
    language: "yaml",
    own: true,
    label: "Ceiling",
    hint: "The most that any of its policies may allow. A change binds live sandboxes too.",
    placeholder: "Empty, so no sandbox has a network.",
  },
  rego: { kind: "text", language: "rego", own: true, label: "Rego module", hint: "It can refuse what a policy allows, and never allow more.", placeholder: "No module" },
  redactPatterns: {
    kind: "text",
    language: "text",
    own: true,
    label: "Redaction patterns",
    hint: "What redaction removes from inputs beside the built-in kinds: NAME: RE2 on each line.",
    placeholder: "No patterns",
  },
};

export const names = Object.keys(settingOf) as Name[];

const unitsMs = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

function parseDuration(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([dhms])$/.exec(text) ?? [];
  return Math.round(Number(amount) * unitsMs[unit as keyof typeof unitsMs]);
}

function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(unitsMs).find(([name, size]) => ms % size === 0 && (name !== "d" || ms > size)) ?? ["s", 1000];
  return `${ms / size}${unit}`;
}

/** A stored setting as it would be typed. */
export function textOf(settings: TenantSettings | undefined, name: Name): string {
  const value = settings?.[name] ?? "";
  return typeof value === "object" ? formatDuration(durationMs(value)) : String(value);
}

/** What is wrong with a typed value, as far as that can be told without the API. */
export function problemOf(setting: Setting, typed: string): string | undefined {
  const text = typed.trim();
  switch (setting.kind) {
    case "number": {
      const fits = (setting.fractions ? /^\d*\.?\d+$/ : /^\d+$/).test(text) && Number(text) >= setting.least && Number(text) <= setting.most;
      return fits ? undefined : `Enter a ${setting.fractions ? "" : "whole "}number from ${count(setting.least)} to ${count(setting.most)}.`;
    }
    case "money":
      return /^(\d{1,12}(\.\d{1,6})?)?$/.test(text) ? undefined : "Enter an amount such as 250 or 12.50, or nothing for no limit.";
    case "duration": {
      const ms = parseDuration(text);
      return ms >= unitsMs.s && ms <= 365 * unitsMs.d ? undefined : "Enter a number and a unit, from 1s to 365d.";
    }
    default:
      return undefined;
  }
}

/** A draft without problems, as the API takes it. */
export function changesOf(draft: Draft): MessageInitShape<typeof TenantSettingsSchema> {
  const valueOf = (name: Name, text: string): unknown => {
    const { kind } = settingOf[name];
    if (kind === "number") return Number(text);
    if (kind === "flag") return text === "true";
    if (kind === "duration") return durationFromMs(parseDuration(text.trim()));
    return kind === "text" ? text : text.trim();
  };
  return Object.fromEntries(Object.entries(draft).map(([name, text]) => [name, valueOf(name as Name, text)]));
}

/** The setting that one of the API's refusals blames, and what it says of it. */
export function blamed(message: string): { name: Name; reason: string } | undefined {
  const [, field = "", reason = ""] = /^settings\.(\w+): (.*)$/s.exec(message) ?? [];
  const name = names.find((each) => each.toLowerCase() === field.replaceAll("_", ""));
  return name && { name, reason };
}
