import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";

import type { Interceptor, Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";

import type { Instance } from "./instance.js";
import { ServerStreams } from "./server-stream.js";

/** The largest message is a run whose two streams are not UTF-8, and so come both as bytes and as text three times their size. */
const readMaxBytes = 64 << 20;
const dialMs = 10_000;
/** Below the idle timeout of the usual proxies, so that no call meets a connection just as they close it. */
const idleMs = 30_000;
/** After so long a silence, TCP's probes look for a peer that is gone. */
const probeAfterMs = 15_000;

/** An idle socket does not keep the process alive, and `timeout` closes no other. */
export function createAgent(url: string): http.Agent {
  const secure = url.startsWith("https:");
  const agent = new (secure ? https : http).Agent({ keepAlive: true, keepAliveMsecs: probeAfterMs, timeout: idleMs });
  const dial = agent.createConnection.bind(agent);
  agent.createConnection = (...how) => {
    const socket = dial(...how) as Socket;
    const giveUp = (): unknown => socket.destroy(Object.assign(new Error("no connection was made in time"), { code: "ETIMEDOUT", syscall: "connect" }));
    const timer = setTimeout(giveUp, dialMs);
    return socket.once("close", () => clearTimeout(timer)).once(secure ? "secureConnect" : "connect", () => {
      clearTimeout(timer);
      // Node sets neither on a new TLS socket, where each call would wait 40 ms for an acknowledgement.
      socket.setNoDelay(true).setKeepAlive(true, probeAfterMs);
    });
  };
  return agent;
}

export function createTransport({ url, key }: Instance, agent: http.Agent): Transport {
  const authorize: Interceptor = (next) => (request) => {
    request.header.set("Authorization", `Bearer ${key}`);
    return next(request);
  };
  const shared = { baseUrl: url, interceptors: [authorize], acceptCompression: [], readMaxBytes };
  const usual = createConnectTransport({ ...shared, httpVersion: "1.1", nodeOptions: { agent } });
  const duplex = createConnectTransport({ ...shared, httpVersion: "2" });
  const streams = new ServerStreams({ url, key }, agent, readMaxBytes);
  return {
    unary: (...call) => usual.unary(...call),
    stream(method, signal, timeoutMs, headers, input, values) {
      if (method.methodKind === "server_streaming" && timeoutMs === undefined && (!headers || headers.constructor === Object)) {
        return streams.call(method, signal, headers as Record<string, string> | undefined, input);
      }
      return (method.methodKind === "bidi_streaming" ? duplex : usual).stream(method, signal, timeoutMs, headers, input, values);
    },
  };
}
