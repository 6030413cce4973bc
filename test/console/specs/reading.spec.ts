import { gzipSync } from "node:zlib";
import { disguisesOf, repeatedFields } from "../../../web/src/pages/approvals/disguises";
import { expand } from "../../../web/src/pages/approvals/expand";
import { layOut } from "../../../web/src/pages/approvals/json";
import { doubtsAbout, splitUrl, takesPushes } from "../../../web/src/pages/approvals/url";
import { parseRows } from "../../../web/src/preview/csv";
import { expect, test } from "@playwright/test";

test("a URL that could mislead is named for it", () => {
  const doubts = {
    "https://api.shop.example/v1/a..b?next=https://other.example/../@x": /^$/,
    "https://shop.com.example/": /^$/,
    "https://xn--shp-ted.example/": /outside ASCII/,
    "https://api.shop.example.other.example/": /only begins like api.shop.example. It lies under other.example/,
    "https://api.shop.example@other.example/": /It goes to other.example/,
    "http://api.shop.example/": /plain HTTP/,
    "https://api.shop.example/v1/drafts/%2e%2E/refunds": /“..” step/,
  };
  for (const [text, want] of Object.entries(doubts)) {
    const url = splitUrl(text);
    expect(url && Object.values(url).join("")).toBe(text);
    expect(url && doubtsAbout(url).join(" "), text).toMatch(want);
  }
});

test("JSON is laid out with its own tokens", () => {
  const source = String.raw`{"a":[{},[],1.0e400,-0],"b":{"a":"\"}\\u0061"},"\u0061":null}`;
  const json = layOut(source);
  expect(json?.tokens.map(({ text }) => text.trim()).join("")).toBe(source);
  expect(json).toMatchObject({ repeated: ["a"], disguised: true });
  expect(layOut(String.raw`["\\u0061\u003c"]`)).toMatchObject({ repeated: [], disguised: false });
  for (const other of ["[".repeat(9000) + "]".repeat(9000), "{} {}", "{'a':1}"]) expect(layOut(other)).toBeUndefined();
});

test("only a URL that git would use passes for a push's", () => {
  const paths = ["/a%20b.git/git-receive-pack", "/refunds;/git-receive-pack", "/refunds#/git-receive-pack", "/refunds%3F/git-receive-pack", "/git-receive-pack?do=refund"];
  const urls = paths.flatMap((path) => splitUrl(`https://git.example${path}`) ?? []);
  expect(urls.map(takesPushes)).toEqual([true, false, false, false, false]);
});

test("a body that a server could read otherwise is named for it", async () => {
  const said = (text: string, more: object = {}) =>
    disguisesOf({ noun: "body", size: 1, sha256: "", type: "", encoding: "", isForm: false, isPack: false, whole: true, text, json: layOut(text), ...more })
      .filter(Boolean)
      .join(" ");
  const packed = new Uint8Array(gzipSync("{}"));
  const commented = new Uint8Array([...packed.subarray(0, 10), ...Buffer.from("&amount=9999&\0"), ...packed.subarray(10)]).fill(0x10, 3, 4);
  const form = { isForm: true };
  const cases: [string, RegExp][] = [
    [said('{"payment_method":"card"}', form), /^$/],
    [said("tag[]=a&tag[]=b", form), /^$/],
    [said("{}", { encoding: "gzip", expansion: await expand(packed, "gzip") }), /^$/],
    [said("{}", { expansion: await expand(packed, "") }), /does not declare it as compressed/],
    [said("{}", { encoding: "deflate", expansion: await expand(packed, "deflate") }), /declared as encoded/],
    [said("{}", { encoding: "gzip", expansion: await expand(commented, "gzip") }), /gzip header has a name, a comment/],
    [said(`{"a":1,"b":${"[".repeat(30)}${"]".repeat(30)},"a":2}`), /not checked for repeated keys/],
    [said('/**/{"a":1,"a":2}', { type: "application/json" }), /not checked for repeated keys/],
    [said('{"a[]":1,"a[]":2}'), /“a\[]” more than once/],
    [said('{"note":"&amount=9999&"}', form), /may be taken for a form/],
    [said("amount=1&x&%=&%61mount=9999", form), /“amount” more than once/],
    [said("a=1&%5Fmethod=DELETE", form), /“_method”/],
    [said(String.raw`{"\u005fmethod":"DELETE"}`), /“_method”/],
    [said("a", { type: "text/plain; charset=utf-8; charset=utf-7" }), /declared as utf-7/],
    [String(repeatedFields("The query", "to=a&x&to=b")), /“to” more than once/],
  ];
  for (const [text, want] of cases) expect(text).toMatch(want);
});

test("a table is never a guess", () => {
  expect(parseRows('a,"b\n""c"""\r\n1,', ",", false)).toEqual({ rows: [["a", 'b\n"c"'], ["1", ""]], more: false });
  expect(parseRows("a,b\n1,2", ",", true)).toEqual({ rows: [["a", "b"]], more: true });
  expect(parseRows("a\n".repeat(9000), ",", false)).toMatchObject({ more: true });
  for (const other of ['a,"b', 'a\n"b"c', "a\rb", ",".repeat(9000)]) expect(parseRows(other, ",", false)).toBeUndefined();
});
