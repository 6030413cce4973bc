import type { DescMessage, DescMethodUnary, DescService, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { type Client, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

import { signedFetch } from "./session";

const transport = createConnectTransport({ baseUrl: location.origin, useBinaryFormat: true, fetch: signedFetch });

/** A client of the API or of the tool layer, for streams. Reads and changes have hooks. */
export function client<Service extends DescService>(service: Service): Client<Service> {
  return createClient(service, transport);
}

/** Makes one call. */
export async function call<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  input: MessageInitShape<I>,
  options: { signal?: AbortSignal; headers?: HeadersInit } = {},
): Promise<MessageShape<O>> {
  return (await transport.unary(method, options.signal, undefined, options.headers, input)).message;
}
