// The forms of a value, by media type: text, exact JSON, a table, an image.
"use strict";
const { Buffer } = require("node:buffer");
const util = require("node:util");

const { Array, ArrayBuffer, JSON, Number, Object, Set, String } = globalThis;
const JSON_TYPE = "application/json";
const TABLE_TYPE = "application/vnd.glovebox.table+json";
const MAX_TEXT_CHARACTERS = 1 << 20;
const MAX_JSON_BYTES = 1 << 20;
const MAX_DEPTH = 100;
const MAX_ROWS = 1000;
const SIGNATURES = { "image/png": "89504e470d0a1a0a", "image/jpeg": "ffd8ff", "application/pdf": "255044462d" };

function abridge(text) {
  const [over, half] = [text.length - MAX_TEXT_CHARACTERS, MAX_TEXT_CHARACTERS / 2];
  return over <= 0 ? text : `${text.slice(0, half)}[... ${over} characters left out ...]${text.slice(-half)}`;
}

const isRecord = (value) =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** A number is an integer only while every integer near it is one too. */
function number(value) {
  if (Object.is(value, -0)) return "-0.0";
  const text = String(value);
  return Number.isSafeInteger(value) || /[^-\d]/.test(text) ? text : `${text}.0`;
}

/** Returns a value as exact JSON, or undefined if it is not plain data or is too large. */
function exact(whole) {
  let room = MAX_JSON_BYTES;
  const spend = (text) => {
    if ((room -= Buffer.byteLength(text) + 1) < 0) throw new RangeError("too large");
    return text;
  };
  function encode(value, depth) {
    if (value === null || value === undefined) return spend("null");
    if (typeof value === "number") return spend(number(value));
    if (typeof value === "bigint" || typeof value === "boolean") return spend(String(value));
    if (typeof value === "string" && value.length <= room) return spend(JSON.stringify(value));
    if (util.types.isDate(value)) return spend(JSON.stringify(value));
    if (depth >= MAX_DEPTH) throw new RangeError("too deep");
    spend("[");
    if (Array.isArray(value) || (util.types.isTypedArray(value) && !Buffer.isBuffer(value))) {
      return `[${Array.from(value, (item) => encode(item, depth + 1)).join()}]`;
    }
    if (!isRecord(value)) throw new TypeError("not plain data");
    const members = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${members.map(([key, item]) => `${encode(key)}:${encode(item, depth + 1)}`).join()}}`;
  }
  try {
    return encode(whole, 0);
  } catch {
    return undefined;
  }
}

/** Returns the first rows of an array of records. */
function table(records) {
  const head = records.slice(0, MAX_ROWS);
  if (head.length === 0 || !Array.from(head).every(isRecord)) return undefined;
  const columns = [...new Set(head.flatMap(Object.keys))];
  const rows = [];
  let room = MAX_JSON_BYTES;
  for (const record of head) {
    const row = `[${columns.map((name) => exact(record[name]) ?? JSON.stringify(util.inspect(record[name]))).join()}]`;
    if ((room -= Buffer.byteLength(row)) < 0) break;
    rows.push(row);
  }
  return JSON.stringify({ columns, rows, total_rows: records.length });
}

const bytesOf = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** Returns the forms that a value has. Those that it lacks are undefined. */
function of(value) {
  const text = abridge(util.inspect(value, { depth: 4, maxStringLength: MAX_TEXT_CHARACTERS }));
  if (util.types.isUint8Array(value)) {
    const start = bytesOf(value).toString("hex", 0, 8);
    const mediaType = Object.keys(SIGNATURES).find((each) => start.startsWith(SIGNATURES[each]));
    if (mediaType) return { "text/plain": text, ...as(value, mediaType) };
  }
  return { "text/plain": text, [JSON_TYPE]: exact(value), [TABLE_TYPE]: Array.isArray(value) ? table(value) : undefined };
}

/** Returns a value as the one form that its caller has named. */
function as(value, mediaType) {
  if (ArrayBuffer.isView(value)) return { [mediaType]: bytesOf(value).toString("base64") };
  const form = typeof value === "string" && mediaType !== JSON_TYPE ? value : exact(value);
  if (form === undefined) throw new TypeError(`${mediaType} needs a string, bytes, or plain data of at most 1 MiB`);
  return { [mediaType]: form };
}

module.exports = { abridge, as, of };
