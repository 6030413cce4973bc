/** Returns a variable that the Go test, or the held instance, must have set. */
export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run this spec from its Go test`);
  return value;
}

export const apiUrl = variable("GLOVEBOX_URL");

/** Where the browser finds the console: the instance, or Vite's dev server in front of it. */
export const pagesUrl = process.env.GLOVEBOX_TEST_PAGES ?? apiUrl;
