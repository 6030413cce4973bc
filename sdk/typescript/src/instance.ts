import { readFileSync } from "node:fs";
import { join } from "node:path";

import { InvalidArgumentError, NoInstanceError, systemCode } from "./errors.js";

/** Where to call, and with which key. */
export interface Instance {
  url: string;
  key: string;
}

/** Fills in what is not given from the environment, else from the local instance, whose key goes to no other URL. */
export function findInstance(given: Partial<Instance>): Instance {
  const url = plainUrl(given.url || process.env.GLOVEBOX_URL || "");
  const key = (given.key || process.env.GLOVEBOX_KEY || "").trim();
  if (url && key) return checked({ url, key });
  let local: Instance | undefined;
  try {
    local = readAdminEnv(join(process.env.GLOVEBOX_DATA || "/var/lib/glovebox", "admin.env"));
  } catch (error) {
    if (!url) throw error;
  }
  if (!local || (url && url !== local.url)) {
    checked({ url, key });
    throw new NoInstanceError(`no key for ${url}: set GLOVEBOX_KEY; a local instance's admin key goes only to that instance`);
  }
  return checked({ url: local.url, key: key || local.key });
}

function plainUrl(text: string): string {
  return text.trim().replace(/\/+$/, "");
}

function readAdminEnv(path: string): Instance {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (cause) {
    throw new NoInstanceError(
      systemCode(cause) === "ENOENT"
        ? `no Glovebox instance found (${path} does not exist): start one with \`make up\` or \`sudo glovebox up\`, ` +
            "set GLOVEBOX_DATA to a running one's data folder, or set GLOVEBOX_URL and GLOVEBOX_KEY"
        : `cannot read ${path} (${systemCode(cause)}); act as the user who started Glovebox, or set GLOVEBOX_URL and GLOVEBOX_KEY`,
    );
  }
  const url = /^GLOVEBOX_URL=(.+)/m.exec(text)?.[1];
  const key = /^GLOVEBOX_KEY=(.+)/m.exec(text)?.[1];
  if (!url || !key) throw new NoInstanceError(`${path} lacks GLOVEBOX_URL or GLOVEBOX_KEY; restart \`glovebox up\` to write it again`);
  return { url: plainUrl(url), key: key.trim() };
}

function checked(instance: Instance): Instance {
  if (!/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/.test(instance.url) || !URL.canParse(instance.url)) {
    throw new InvalidArgumentError("the URL (GLOVEBOX_URL) must look like https://glovebox.example or http://127.0.0.1:PORT");
  }
  if (/[^!-~]/.test(instance.key)) {
    throw new InvalidArgumentError("the key (GLOVEBOX_KEY) holds a space or a character that no key has; copy it again");
  }
  return instance;
}
