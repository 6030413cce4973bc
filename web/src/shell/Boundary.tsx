import { CircleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";

import { Button, Empty } from "@/ui";

/** Catches a page that cannot be loaded or drawn. After an upgrade, the files of an open tab are gone. */
export class Boundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    if (!this.state.failed) return this.props.children;
    return (
      <div role="alert">
        <Empty icon={CircleAlert} tone="bad" title="This page could not be shown" action={<Button onClick={() => location.reload()}>Reload</Button>}>
          The connection may be down, or Glovebox may have been upgraded since this tab was opened.
        </Empty>
      </div>
    );
  }
}
