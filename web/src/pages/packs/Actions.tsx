import { type Pack, PackService } from "@gen/tools/v1/pack_pb";
import { Ban, Check, SlidersHorizontal, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { useChange } from "@/api";
import { Button, Confirm, toast } from "@/ui";

import { Approve } from "./Approve";

/** An admin's buttons. `candidate` is the newest version, if that is the one on the page. */
export function Actions({ pack, candidate }: { pack: Pack; candidate: Pack | undefined }): ReactElement {
  const [, navigate] = useLocation();
  // An approval keeps the version that was on the page when it began, whatever is added meanwhile.
  const [open, setOpen] = useState<"revoke" | "delete" | Pack>();
  const revoke = useChange(PackService.method.revokePack);
  const erase = useChange(PackService.method.deletePack);
  const { name, state } = pack;
  const close = (): void => setOpen(undefined);
  const remove = async (): Promise<void> => {
    await erase.mutateAsync({ name });
    toast(`Deleted ${name}.`);
    navigate("/packs");
  };
  return (
    <>
      {!pack.builtIn && (
        <Button variant="danger" icon={Trash2} onClick={() => setOpen("delete")}>
          Delete
        </Button>
      )}
      {state !== "unapproved" && (
        <Button icon={Ban} onClick={() => setOpen("revoke")}>
          Revoke
        </Button>
      )}
      {candidate && (
        <Button variant={state === "approved" ? "default" : "primary"} icon={state === "approved" ? SlidersHorizontal : Check} onClick={() => setOpen(candidate)}>
          {state === "approved" ? "Change terms" : state === "changed" ? "Approve new version" : "Approve"}
        </Button>
      )}
      {typeof open === "object" && <Approve pack={open} onClose={close} />}
      {open === "revoke" && (
        <Confirm title={`Revoke ${name}?`} action="Revoke approval" onClose={close} onConfirm={() => revoke.mutateAsync({ name }).then(() => toast(`Revoked ${name}.`))}>
          Every agent loses it at once, and calls that wait at the gate are not made. Its terms are forgotten{state === "changed" && ", and only the newer version can be approved again"}.
        </Confirm>
      )}
      {open === "delete" && (
        <Confirm title={`Delete ${name}?`} action="Delete pack" typed={name} onClose={close} onConfirm={remove}>
          Its files and its approval are erased, and every agent loses it at once.
        </Confirm>
      )}
    </>
  );
}
