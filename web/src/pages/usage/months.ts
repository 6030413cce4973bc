// Billing's days and months are those of UTC, written YYYY-MM-DD and YYYY-MM.

export function today(): string {
  return new Date().toISOString().slice(0, 10);
}

export function thisMonth(): string {
  return today().slice(0, 7);
}

/** Whether the ledger can have usage of such a month. */
export function isMonth(text: string): boolean {
  return /^2[01]\d\d-(0[1-9]|1[0-2])$/.test(text);
}

export function addMonths(month: string, count: number): string {
  const date = new Date(`${month}-01`);
  date.setUTCMonth(date.getUTCMonth() + count);
  return date.toISOString().slice(0, 7);
}

export function daysOf(month: string): string[] {
  const last = new Date(Date.parse(`${addMonths(month, 1)}-01`) - 1);
  return Array.from({ length: last.getUTCDate() }, (_, i) => `${month}-${String(i + 1).padStart(2, "0")}`);
}

/** The month's first and last day, as a request names them. */
export function boundsOf(month: string): { from: string; to: string } {
  return { from: `${month}-01`, to: `${month}-${daysOf(month).length}` };
}

const monthName = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const shortDay = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const longDay = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", year: "numeric", timeZone: "UTC" });

export function formatMonth(month: string): string {
  return monthName.format(new Date(`${month}-01`));
}

export function formatDay(day: string): string {
  return shortDay.format(new Date(day));
}

export function formatDate(day: string): string {
  return longDay.format(new Date(day));
}
