import { type Approval, ApprovalService, type HeldRequest } from "@gen/v1/approval_pb";
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";

import { call } from "@/api";
import { textOf } from "@/preview";

import { expand, type Expansion } from "./expand";
import { fieldsOf, type Pair } from "./form";
import { isPush } from "./headline";
import { type Json, layOut } from "./json";

/** An approval carries this much of a body, and no more is laid out as JSON or a form. */
const shownBytes = 64 << 10;
/** One that cannot be read from its approval is fetched unasked, up to this size. */
const fetchedBytes = 4 << 20;

/** A request's body or a call's arguments, as far as it is in hand. */
export interface Payload {
  noun: "body" | "arguments";
  size: number;
  sha256: string;
  /** The request's `Content-Type`, in lower case. */
  type: string;
  isForm: boolean;
  /** Whether it is a push's pack of objects, which nobody can judge by reading. */
  isPack: boolean;
  /** The request's `Content-Encoding`, unless it has none that changes anything. */
  encoding: string;
  /** The exact bytes, or their start. Undefined while there is only a lossy copy. */
  content?: Uint8Array;
  /** Whether `content` is all of it. */
  whole: boolean;
  expansion?: Expansion;
  /** What the expansion, or else the content, reads as. */
  text?: string;
  json?: Json;
  form?: Pair[];
}

export interface Reading {
  payload: Payload;
  readAll: () => void;
  busy: boolean;
  error: Error | null;
}

/** All the values of one of a request's headers, in lower case. */
function headerOf(request: HeldRequest | undefined, name: string): string {
  const values = request?.headers.filter((header) => header.name.toLowerCase() === name).map((header) => header.value);
  return values?.join(", ").toLowerCase() ?? "";
}

export async function readWhole(id: string, size: number, signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer>> {
  const whole = new Uint8Array(size);
  for (let offset = 0; offset < size; ) {
    const { data } = await call(ApprovalService.method.readApprovalBody, { id, offset }, { signal });
    if (data.length === 0) throw new Error(`only ${offset} of its ${size} bytes could be read`);
    whole.set(data, offset);
    offset += data.length;
  }
  return whole;
}

/** The bytes that a text stands for, unless it has lost some to U+FFFD. The limit may have cut its last character. */
function exactStart(text: string, truncated: boolean, size: number): Uint8Array | undefined {
  const start = truncated && size > shownBytes ? text.replace(/\uFFFD$/, "") : text;
  return truncated && start.includes("\uFFFD") ? undefined : new TextEncoder().encode(start);
}

/** An approval's payload, if it has one that the key may see. */
export function usePayload(approval: Approval): Reading | undefined {
  const { id, request, call: toolCall } = approval;
  const text = request?.body ?? toolCall?.arguments ?? "";
  const truncated = request?.bodyTruncated ?? toolCall?.argumentsTruncated ?? false;
  const size = Number(request?.bodySize ?? toolCall?.argumentsSize ?? 0);
  const sha256 = request?.bodySha256 ?? toolCall?.argumentsSha256 ?? "";
  const noun = request ? "body" : "arguments";
  const encoding = headerOf(request, "content-encoding").replace(/^identity$/, "");
  const type = headerOf(request, "content-type");
  const isPack = isPush(approval) && type === "application/x-git-receive-pack-request";

  const start = useMemo(() => exactStart(text, truncated, size), [text, truncated, size]);
  const [asked, setAsked] = useState(false);
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ["payload", id],
    queryFn: async ({ signal }) => {
      const content = await readWhole(id, size, signal);
      return { content, expansion: await expand(content, encoding) };
    },
    enabled: asked || (!start && size <= fetchedBytes && !isPack),
    // Each read is in the audit log.
    staleTime: "static",
    gcTime: 0,
  });

  const payload = useMemo((): Payload => {
    const content = data?.content ?? start;
    const whole = content?.length === size;
    const expansion = data?.expansion;
    const meant = expansion?.content ?? content;
    const complete = expansion?.whole ?? whole;
    const text = meant && textOf(meant, !complete);
    const small = complete && text !== undefined && text.length <= shownBytes;
    const json = small ? layOut(text) : undefined;
    // A body without a type may be read as a form.
    const isForm = noun === "body" && (type === "" || type.includes("x-www-form-urlencoded"));
    return { noun, size, sha256, type, isForm, isPack, encoding, content, whole, expansion, text, json, form: small && isForm && !json ? fieldsOf(text) : undefined };
  }, [data, start, noun, size, sha256, encoding, type, isPack]);

  return size > 0 ? { payload, readAll: () => (error ? void refetch() : setAsked(true)), busy: isFetching, error } : undefined;
}
