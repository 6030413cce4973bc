import { type Member, MemberService } from "@gen/v1/console_pb";

import type { Read } from "@/api";

import { useWhole } from "../keys/useWhole";

export function useMembers(): Read<Member[]> {
  return useWhole(MemberService.method.listMembers, {});
}
