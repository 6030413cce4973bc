import type { Approval, HeldRequest } from "@gen/v1/approval_pb";

import { hasPadding } from "@/preview";
import { bytes, countHidden, plural } from "@/ui";

import { disguisesOf, list, repeatedFields, searched, type Warning } from "./disguises";
import type { Payload } from "./payload";
import { doubtsAbout, splitUrl, unescaped } from "./url";

/** A part of an act, and whether line feeds and tabs belong in it. */
type Part = [name: string, texts: string[], lines?: boolean];

/** What an approver could miss or misread in an act, as sentences. They can quote the agent. */
export function warningsOf(approval: Approval, payload: Payload | undefined): string[] {
  const { request, call } = approval;
  const url = splitUrl(request?.url ?? /^[A-Z]+ (\S+)$/.exec(call?.effect ?? "")?.[1] ?? "");
  const warnings = [
    ...(payload && !payload.isPack ? [...ofUnread(payload, approval), ...disguisesOf(payload)] : []),
    ...ofParts(partsOf(approval, payload)),
    ...(url ? [...doubtsAbout(url), repeatedFields("The query", url.query.slice(1))] : []),
    ...(request ? ofRequest(request, payload) : []),
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

function partsOf({ request, execution, promotion, call }: Approval, payload: Payload | undefined): Part[] {
  const start = payload?.text?.slice(0, searched) ?? "";
  const meant = payload?.json?.strings ?? payload?.form?.flat() ?? [payload?.isForm ? unescaped(start) : start];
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

function ofUnread({ noun, size, content, whole, text }: Payload, { state }: Approval): Warning[] {
  return [
    !whole && `${content ? `Only the first ${bytes(content.length)}` : "None"} of the ${noun} is shown. ${state === "pending" ? "Approving sends all" : "In all it had"} ${bytes(size)}.`,
    text !== undefined && text.length > searched && `Only the start of the ${noun} was searched for these warnings. Each part is marked as it is shown.`,
    content && text === undefined && `The ${noun} is not text, so it cannot be judged by reading it here.`,
  ];
}

function ofRequest({ methodOverride, websocket, refs, refsTruncated }: HeldRequest, payload: Payload | undefined): Warning[] {
  const deleted = refs.filter(({ newId }) => /^0+$/.test(newId)).length;
  return [
    methodOverride !== "" && `The request overrides its method: the server may treat it as ${methodOverride}.`,
    websocket && "This opens a WebSocket. What is sent over it afterwards is not shown or held.",
    refs.length > 0 && !payload?.isPack && "The body begins like a git push, but git would not send this request. Judge it by its URL and its whole body.",
    refsTruncated && "This may push more refs than are listed.",
    deleted > 0 && `This push deletes ${plural(deleted, "ref")}.`,
  ];
}
