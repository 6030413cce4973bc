/** Plain data from a cell. An integer is a `bigint` only if a `number` could not hold it exactly. */
export type Value = null | boolean | number | bigint | string | Value[] | { [key: string]: Value };

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Parses JSON that may hold NaN, infinities and integers of any size. JSON.parse sees each number's index in its place. */
export function parseExact(json: string): Value {
  const numbers: (number | bigint)[] = [];
  const indexed = json.replace(stringOrNumber, (token) => {
    if (token.startsWith('"')) return token;
    const number = Number(token);
    return String(numbers.push(Number.isSafeInteger(number) || !/^-?\d+$/.test(token) ? number : BigInt(token)) - 1);
  });
  return JSON.parse(indexed, (_, value: unknown) => (typeof value === "number" ? numbers[value] : value)) as Value;
}
