import type { Approval, HeldRequest } from "@gen/v1/approval_pb";

import { hasPadding } from "@/preview";
import { bytes, countHidden, plural } from "@/ui";

import { fieldsOf, repeatedNames } from "./form";
import { guiseOf, isPush } from "./headline";
import { headerOf, type Payload } from "./payload";
import { doubtsAbout, splitUrl, unescaped } from "./url";

type Warning = string | false | undefined;

/** A part of an act, and whether line feeds and tabs belong in it. */
type Part = [name: string, texts: string[], lines?: boolean];

/** Searching more would freeze the page. */
const searched = 1 << 20;

const list = new Intl.ListFormat("en-GB");

/** What an approver could miss or misread in an act, as sentences. They can quote the agent. */
export function warningsOf(approval: Approval, payload: Payload | undefined): string[] {
  const { request, call } = approval;
  const url = splitUrl(request?.url ?? /^[A-Z]+ (\S+)$/.exec(call?.effect ?? "")?.[1] ?? "");
  const warnings = [
    ...(payload && !isPush(approval) ? ofPayload(payload, approval) : []),
    ...ofParts(partsOf(approval, payload)),
    ...(url ? [...doubtsAbout(url), repeats("The query", repeatedNames(fieldsOf(url.query.slice(1))?.map(([name]) => name) ?? []))] : []),
    ...(request ? ofRequest(approval, request) : []),
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

function partsOf({ request, execution, promotion, call }: Approval, payload: Payload | undefined): Part[] {
  const meant = payload?.json?.strings ?? payload?.form?.flat() ?? [payload?.text?.slice(0, searched) ?? ""];
  return [
    ["the URL", [unescaped(request?.url ?? "")]],
    ["the headers", request?.headers.flatMap(({ name, value }) => [name, value]) ?? []],
    ["the effect", [unescaped(call?.effect ?? "")], true],
    [`the ${payload?.noun}`, meant.map((text) => text.replaceAll("\r\n", "\n")), true],
    ["the command", execution?.command ?? [], true],
    ["the names", [...(execution?.envNames ?? []), ...(execution?.inputs.map(({ name }) => name) ?? [])]],
    ["the policy", [execution?.policy.replaceAll("\r\n", "\n") ?? ""], true],
    ["the path", [promotion?.path ?? ""]],
  ];
}

// Cyrillic, and the Greek letters that pass for Latin ones.
const twin = "[\\p{Script=Cyrillic}ΑΒΕΖΗΙΚΜΝΟΡΤΥΧανορι]";
const mixed = new RegExp(`[a-zA-Z]${twin}|${twin}[a-zA-Z]`, "u");

function ofParts(parts: Part[]): Warning[] {
  const where = (test: (text: string, lines?: boolean) => boolean): string =>
    list.format(parts.filter(([, texts, lines]) => texts.some((text) => test(text, lines))).map(([name]) => name));
  const hidden = parts.reduce((sum, [, texts, lines]) => sum + texts.reduce((each, text) => each + countHidden(text, lines), 0), 0);
  const padded = where(hasPadding);
  const lookalike = where((text) => mixed.test(text));
  return [
    hidden > 0 &&
      `${plural(hidden, "invisible or direction-changing character")} in ${where((text, lines) => countHidden(text, lines) > 0)}, shown by ${hidden > 1 ? "their codes" : "its code"}.`,
    padded !== "" && `Long blank space in ${padded} would push text out of view. It is folded into a mark.`,
    lookalike !== "" && `A word in ${lookalike} mixes Latin letters with Cyrillic or Greek ones, so it may imitate another.`,
  ];
}

function repeats(subject: string, names: string[]): Warning {
  const named = [...new Set(names)].map((name) => `“${name.slice(0, 40)}”`);
  const few = named.length > 3 ? [...named.slice(0, 3), "others"] : named;
  return named.length > 0 && `${subject} has ${list.format(few)} more than once. Servers differ on which one counts.`;
}

function ofPayload({ noun, size, content, whole, encoding, expansion, text, json, form }: Payload, { request, state }: Approval): Warning[] {
  const charset = /charset="?([\w-]{1,32})/.exec(headerOf(request, "content-type"))?.[1];
  return [
    !whole && `${content ? `Only the first ${bytes(content.length)}` : "None"} of the ${noun} is shown. ${state === "pending" ? "Approving sends all" : "In all it had"} ${bytes(size)}.`,
    text !== undefined && text.length > searched && `Only the start of the ${noun} was searched for these warnings. Each part is marked as it is shown.`,
    expansion?.whole === false && "The body is compressed, and only a part of what it expands to is shown. It is too large, damaged, or has more after its end.",
    encoding !== "" && !(expansion && ["gzip", "deflate"].includes(encoding)) && `The body is declared as encoded (${encoding.slice(0, 40)}). The server may read other content than the bytes shown here.`,
    content && text === undefined && `The ${noun} is not text, so it cannot be judged by reading it here.`,
    charset !== undefined && !/^(utf-?8|us-ascii)$/.test(charset) && `The body is declared as ${charset}, and shown as UTF-8. The server may read other text.`,
    json && repeats("An object in the JSON", json.repeated),
    json?.disguised && "The JSON spells plain letters or digits as \\u escapes, which hides what it says.",
    form && repeats("The form", repeatedNames(form.map(([name]) => name))),
  ];
}

function ofRequest(approval: Approval, { refs }: HeldRequest): Warning[] {
  const guise = guiseOf(approval);
  const unlisted = Number(/ and (\d+) more$/.exec(approval.summary)?.[1] ?? 0) >= refs.length && refs.length > 0;
  const deleted = refs.filter(({ newId }) => /^0+$/.test(newId)).length;
  return [
    guise.startsWith("as ") && `The request overrides its method: the server may treat it ${guise}.`,
    guise === "WebSocket" && "This opens a WebSocket. What is sent over it afterwards is not shown or held.",
    (unlisted || approval.summary.endsWith("refs that cannot be shown")) && "This may push more refs than are listed.",
    deleted > 0 && `This push deletes ${plural(deleted, "ref")}.`,
  ];
}
