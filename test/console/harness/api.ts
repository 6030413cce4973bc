import { execFile } from "node:child_process";
import { apiUrl, variable } from "./variables";

/** A reply, of which most tests need only the id. Name another type to read more. */
export type Reply = { id: string } & Record<string, unknown>;

export interface Ended {
  code: number;
  stdout: string;
  stderr: string;
}

/** Sends JSON, or bytes as they are, and throws unless the answer is a success. */
export async function send(method: string, url: string, body?: object, key?: string): Promise<Response> {
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: body instanceof Uint8Array ? new Uint8Array(body) : JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
  return response;
}

/** Calls the instance with one key. A path is a REST route, or Connect's for any call that is no stream. */
export class Api {
  constructor(
    readonly key: string,
    readonly keyId = "",
  ) {}

  get<T = Reply>(path: string): Promise<T> {
    return this.call("GET", path);
  }

  post<T = Reply>(path: string, body: object = {}): Promise<T> {
    return this.call("POST", path, body);
  }

  put<T = Reply>(path: string, body: object): Promise<T> {
    return this.call("PUT", path, body);
  }

  patch<T = Reply>(path: string, body: object): Promise<T> {
    return this.call("PATCH", path, body);
  }

  delete<T = Reply>(path: string): Promise<T> {
    return this.call("DELETE", path);
  }

  /** Returns the items of a list's first page. */
  async list<T = Reply>(path: string): Promise<T[]> {
    return (await this.get<{ items?: T[] }>(path)).items ?? [];
  }

  /** Is for the routes that answer with plain bytes. */
  raw(method: string, path: string, body?: object): Promise<Response> {
    const base = path.startsWith("/glovebox.tools.") ? variable("GLOVEBOX_TOOLS_URL") : apiUrl;
    return send(method, base + path, body, this.key);
  }

  /** Runs `glovebox args…` with this key. Only a program that cannot start, or is killed, throws. */
  cli(args: string[], stdin = ""): Promise<Ended> {
    return new Promise((resolve, reject) => {
      const options = { env: { ...process.env, GLOVEBOX_KEY: this.key }, maxBuffer: 64 << 20 };
      const child = execFile(variable("GLOVEBOX_TEST_PROGRAM"), args, options, (error, stdout, stderr) => {
        const code = error ? error.code : 0;
        if (typeof code === "number") resolve({ code, stdout, stderr });
        else reject(error);
      });
      // The program may end without reading.
      child.stdin?.on("error", () => undefined).end(stdin);
    });
  }

  private async call<T>(method: string, path: string, body?: object): Promise<T> {
    return (await (await this.raw(method, path, body)).json()) as T;
  }
}

export const operator = new Api(variable("GLOVEBOX_KEY"));
