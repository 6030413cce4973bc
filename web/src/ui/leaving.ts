/** Makes the browser ask before the tab is closed or reloaded, until the function that it returns is called. */
export function warnOfLeaving(): () => void {
  const warn = (event: Event): void => event.preventDefault();
  addEventListener("beforeunload", warn);
  return () => removeEventListener("beforeunload", warn);
}
