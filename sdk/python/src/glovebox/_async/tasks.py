"""The units that policies, labels and budgets attach to."""

from collections.abc import AsyncIterator

from .._gen.glovebox.v1 import task_pb
from .._gen.glovebox.v1.task_pb import Task
from .._options import Policy, idempotency_header, policy_text
from .link import AsyncLink


class AsyncTasks:
    """Sandboxes and runs join a task by its id, as `task_id`."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def create(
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
        return await self._link.create(self._link.api.tasks.create_task, request, idempotency_header(idempotency_key))

    async def get(self, task_id: str) -> Task:
        return await self._link.repeat(self._link.api.tasks.get_task, task_pb.GetTaskRequest(id=task_id))

    async def stop(self, task_id: str) -> Task:
        """Kills its sandboxes, voids its grants, denies what it waits for, and refuses it new work."""
        return await self._link.repeat(self._link.api.tasks.stop_task, task_pb.StopTaskRequest(id=task_id))

    def list(self) -> AsyncIterator[Task]:
        """Yields tasks, newest first."""
        return self._link.pages(self._link.api.tasks.list_tasks, task_pb.ListTasksRequest())
