import { layOut } from "../../../web/src/pages/approvals/json";
import { doubtsAbout, splitUrl } from "../../../web/src/pages/approvals/url";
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

test("a table is never a guess", () => {
  expect(parseRows('a,"b\n""c"""\r\n1,', ",", false)).toEqual({ rows: [["a", 'b\n"c"'], ["1", ""]], more: false });
  expect(parseRows("a,b\n1,2", ",", true)).toEqual({ rows: [["a", "b"]], more: true });
  expect(parseRows("a\n".repeat(9000), ",", false)).toMatchObject({ more: true });
  for (const other of ['a,"b', 'a\n"b"c', "a\rb", ",".repeat(9000)]) expect(parseRows(other, ",", false)).toBeUndefined();
});
