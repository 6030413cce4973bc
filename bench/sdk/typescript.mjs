// Reads one contender's name a line, runs `true` once that way in the given sandbox, and prints the milliseconds.
import http from "node:http";
import { createInterface } from "node:readline";

import { Sandbox } from "glovebox";

const sandbox = await Sandbox.connect(process.argv[2]);
const agent = new http.Agent({ keepAlive: true });
const url = `${process.env.GLOVEBOX_URL}/v1/runs`;
const headers = { Authorization: `Bearer ${process.env.GLOVEBOX_KEY}` };

const contenders = {
  sdk: () => sandbox.run(["true"]),
  // node:http is faster than fetch.
  raw: () =>
    new Promise((resolve, reject) => {
      const request = http.request(url, { method: "POST", agent, headers }, (response) => {
        const pieces = [];
        response.on("data", (piece) => pieces.push(piece)).on("end", () => resolve(JSON.parse(Buffer.concat(pieces))));
      });
      request.on("error", reject).end(JSON.stringify({ sandboxId: sandbox.id, command: ["true"] }));
    }),
};

for await (const name of createInterface({ input: process.stdin })) {
  const began = performance.now();
  const { exitCode } = await contenders[name]();
  const took = performance.now() - began;
  if (exitCode !== 0) throw new Error(`${name}: the exit code is ${exitCode}`);
  console.log(took);
}
