"""Scores 500 answers, each in a sandbox of its own, under a quota of 50 sandboxes."""

import asyncio
import random
import time
from dataclasses import dataclass

from glovebox import AsyncClient, ResourceExhaustedError

QUOTA = 50
PATIENCE_SECONDS = 120


@dataclass
class Problem:
    answer: str
    expected: str


def load_problems() -> list[Problem]:
    """Stands in for a data set and a model: each answer is a script that should square a number, and some do not."""
    return [Problem(f"echo $(({n} {'+' if n % 10 == 7 else '*'} {n}))", f"{n * n}\n") for n in range(500)]


async def passes(client: AsyncClient, slots: asyncio.Semaphore, problem: Problem) -> bool:
    async with slots:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                # The SDK repeats a call whose connection drops, and the answer still runs only once.
                run = await client.run(problem.answer, memory_mib=64, timeout=30)
            except ResourceExhaustedError as error:
                # Somebody else holds a part of the quota.
                why = str(error)
                await asyncio.sleep(random.uniform(0.2, 1))
                continue
            if run.ending != "lost":  # A lost host is not the answer's fault.
                return run.ok and run.stdout == problem.expected
            why = run.message
    raise TimeoutError(f"could not run {problem.answer!r}: {why}")


async def main() -> None:
    slots = asyncio.Semaphore(QUOTA)
    # If one task raises, or on Ctrl-C, the group cancels the others, which kills their sandboxes.
    async with AsyncClient() as client, asyncio.TaskGroup() as group:
        scores = [group.create_task(passes(client, slots, problem)) for problem in load_problems()]
    print(f"{sum(score.result() for score in scores)} of {len(scores)} passed")


if __name__ == "__main__":
    asyncio.run(main())
