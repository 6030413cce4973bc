/** One of the chart colours. */
export type Tone = 1 | 2 | 3 | 4 | 5;

export function colourOf(tone: Tone): string {
  return `var(--chart-${tone})`;
}
