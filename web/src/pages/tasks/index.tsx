import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { TaskList } from "./TaskList";
import { TaskPage } from "./TaskPage";

export default function Tasks(): ReactElement {
  const [, parameters] = useRoute("/tasks/:id");
  return parameters ? <TaskPage key={parameters.id} id={parameters.id} /> : <TaskList />;
}
