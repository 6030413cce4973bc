/** An amount of money in millionths of its currency, which is as fine as the API's amounts are. */
export type Micros = bigint;

const places = 6;

/** Reads one of the API's amounts. An empty one is zero. */
export function parseMoney(decimal: string): Micros {
  const [whole = "", fraction = ""] = decimal.split(".");
  return BigInt(whole + fraction.padEnd(places, "0").slice(0, places));
}

export function sum(amounts: bigint[]): bigint {
  return amounts.reduce((total, amount) => total + amount, 0n);
}

/** For a length or a height, never for a figure that is shown. */
export function approximate(amount: Micros): number {
  return Number(amount) / 10 ** places;
}

/** Rounded down, so that a budget never looks to have reached a threshold that it has not. */
export function percentOf(part: Micros, whole: Micros): string {
  if (whole === 0n) return part === 0n ? "0%" : "100%";
  const percent = (part * 100n) / whole;
  return percent === 0n && part > 0n ? "<1%" : `${percent.toLocaleString("en")}%`;
}

/** Rounded to the nearest percent, so that the shares of a whole come to about 100. */
export function shareOf(part: Micros, whole: Micros): string {
  return percentOf(part > 0n ? part + whole / 200n : part, whole);
}

/** To the cent from 0.10 up, and below that to three digits, so that a small amount does not read as zero. */
export function formatMoney(amount: Micros, currency: string): string {
  const shown = amount === 0n || amount >= 100_000n ? 2 : Math.min(places, places + 3 - amount.toString().length);
  return formatDecimal(decimalOf(amount), currency, 2, shown);
}

/** With all six places, as on an invoice. */
export function formatExact(amount: Micros, currency: string): string {
  return formatDecimal(decimalOf(amount), currency, places, places);
}

/** A price as its book has it, with up to 18 places. */
export function formatPrice(decimal: string, currency: string): string {
  return formatDecimal(decimal, currency, 2, 18);
}

/** A round value on a chart's axis. */
export function formatTick(value: number, currency: string): string {
  return formatDecimal(value.toFixed(places), currency, Number.isInteger(value) ? 0 : 2, places);
}

function decimalOf(amount: Micros): string {
  const digits = amount.toString().padStart(places + 1, "0");
  return `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

const formats = new Map<string, Intl.NumberFormat>();

// Intl formats a string exactly, without making a float of it.
function formatDecimal(decimal: string, currency: string, minimumFractionDigits: number, maximumFractionDigits: number): string {
  const name = [currency, minimumFractionDigits, maximumFractionDigits].join();
  const format = formats.get(name) ?? new Intl.NumberFormat("en", { style: "currency", currency, minimumFractionDigits, maximumFractionDigits });
  formats.set(name, format);
  return format.format(decimal as Intl.StringNumericLiteral);
}
