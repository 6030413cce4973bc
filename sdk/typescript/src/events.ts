import type { Connection, Stream } from "./connection.js";
import { UnavailableError } from "./errors.js";
import type { Event } from "./gen/glovebox/v1/event_pb.js";
import type { CallOptions } from "./options.js";
import { Resuming } from "./resume.js";

/** How many recent ids are kept to drop repeats. */
const remembered = 4096;

export interface EventFilter extends CallOptions {
  /** The cursor to start after. `"0"` is the earliest event kept. Default: now. */
  after?: string;
  taskId?: string;
  sandboxId?: string;
}

/** @internal Yields one event of type `ready`, then events without recent repeats. */
export async function* watchEvents(connection: Connection, filter: EventFilter): AsyncGenerator<Event, void, undefined> {
  const { taskId, sandboxId, signal } = filter;
  let { after } = filter;
  let ready = false;
  const seen = new Set<string>();
  const reopen = async (): Promise<Stream<Event>> => {
    if (ready && !after) throw new UnavailableError("the connection to Glovebox broke, and there is no cursor to resume from");
    return connection.open(connection.api.events.watchEvents, { after, taskId, sandboxId }, { signal });
  };
  const events = new Resuming(connection, signal, reopen);
  try {
    for (;;) {
      const event = await events.more();
      if (event.type === "ready") {
        // A `ready` that follows a given cursor precedes the backlog, so it must not move the cursor.
        after ||= event.cursor;
        if (ready) continue;
        ready = true;
      } else {
        after = event.cursor || after;
        if (seen.has(event.id)) continue;
        if (seen.add(event.id).size > remembered) seen.delete(seen.values().next().value as string);
      }
      events.progressed();
      yield event;
    }
  } finally {
    events.close();
  }
}
