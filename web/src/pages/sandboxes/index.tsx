import { lazy, type ReactElement } from "react";
import { Route, Switch } from "wouter";

import { SandboxList } from "./SandboxList";

const SandboxPage = lazy(() => import("./SandboxPage"));

export default function Sandboxes(): ReactElement {
  return (
    <Switch>
      <Route path="/sandboxes/:id/:tab?">{({ id, tab }) => <SandboxPage key={id} id={id} tab={tab} />}</Route>
      <Route>
        <SandboxList />
      </Route>
    </Switch>
  );
}
