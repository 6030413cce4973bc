import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { useMutation, type UseMutationResult } from "@tanstack/react-query";

import { refreshService } from "./cache";
import { call } from "./transport";

/** A call that changes something. What came from its service is read again afterwards. It is never retried. */
export function useChange<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
): UseMutationResult<MessageShape<O>, Error, MessageInitShape<I>> {
  return useMutation({
    mutationFn: (input) => call(method, input),
    onSettled: () => void refreshService(method.parent.name),
  });
}
