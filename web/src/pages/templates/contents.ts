import type { Template } from "@gen/v1/template_pb";

import { commandLine } from "@/ui";

const builtIn: Record<string, string> = {
  base: "Debian with Python, Node.js, git and curl.",
  data: "Adds NumPy, pandas, Matplotlib and openpyxl to base.",
  browser: "Adds Chromium, Tesseract and tools for documents to base.",
};

/** What is known of a template's content. */
export function contentsOf(template: Template): string {
  if (template.builtIn) return builtIn[template.name] ?? "";
  return template.start?.command.length ? `Starts ${commandLine(template.start.command)}` : "";
}
