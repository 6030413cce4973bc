import type { DescMethod } from "@bufbuild/protobuf";
import type { Identity } from "@gen/v1/console_pb";
import { createContext, use } from "react";

export const IdentityContext = createContext<Identity | undefined>(undefined);

/** Who is signed in. */
export function useIdentity(): Identity {
  const identity = use(IdentityContext);
  if (!identity) throw new Error("nobody is signed in");
  return identity;
}

/** A method's name as an identity lists it. */
function procedureOf(method: DescMethod): string {
  return `${method.parent.typeName}/${method.name}`;
}

/** Whether the role admits a method of the API. The server has the last word, also on whose task it is. */
export function useCan(method: DescMethod): boolean {
  return useIdentity().procedures.includes(procedureOf(method));
}
