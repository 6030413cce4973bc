import { type Member, MemberService } from "@gen/v1/console_pb";

import type { Read } from "@/api";
import { useWhole } from "@/api";

export function useMembers(): Read<Member[]> {
  return useWhole(MemberService.method.listMembers, {});
}
