# Generated from _async/tasks.py by sdk/python/generate.py. DO NOT EDIT.
"""The units that policies, labels and budgets attach to."""

from collections.abc import Iterator

from .._gen.glovebox.v1 import task_pb
from .._gen.glovebox.v1.task_pb import Task
from .._options import Policy, idempotency_header, policy_text
from .link import Link


class Tasks:
    """Sandboxes and runs join a task by its id, as `task_id`."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def create(
        self,
        *,
        name: str = "",
        policy: Policy | None = None,
        policy_name: str = "",
        budget: str = "",
        idempotency_key: str | None = None,
    ) -> Task:
        """`budget` is the most that it may spend, as a decimal such as "2.50"."""
        request = task_pb.CreateTaskRequest(
            name=name, policy=policy_text(policy), policy_name=policy_name, budget=budget
        )
        return self._link.create(self._link.api.tasks.create_task, request, idempotency_header(idempotency_key))

    def get(self, task_id: str) -> Task:
        return self._link.repeat(self._link.api.tasks.get_task, task_pb.GetTaskRequest(id=task_id))

    def stop(self, task_id: str) -> Task:
        """Kills its sandboxes, voids its grants, denies what it waits for, and refuses it new work."""
        return self._link.repeat(self._link.api.tasks.stop_task, task_pb.StopTaskRequest(id=task_id))

    def list(self) -> Iterator[Task]:
        """Yields tasks, newest first."""
        return self._link.pages(self._link.api.tasks.list_tasks, task_pb.ListTasksRequest())
