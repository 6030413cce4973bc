const parts = { page: "", waiting: "" };

/** Changes a part of the tab's title: the page's name, or how many approvals wait. */
export function setTitle(change: Partial<typeof parts>): void {
  const { page, waiting } = Object.assign(parts, change);
  document.title = `${waiting && `(${waiting}) `}${page && `${page} · `}Glovebox`;
}
