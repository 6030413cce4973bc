"""One pass between a cell and its hosts' Auto Scaling groups.

It keeps no state but the tokens in the boot bucket, each of which stays until its host has been removed from the
cell. So a pass may fail at any point, and two may run at once.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Json = dict[str, Any]


def use(host: Json, overcommit: float) -> float:
    """The share of a host that is not free for new sandboxes."""
    dedication = host.get("dedication", {})
    if host.get("cordon"):
        return 1
    if dedication.get("tenancy") == "dedicated":
        return 0 if dedication.get("state") == "vacant" else 1
    capacity = host["capacityMib"]
    committed: float = host.get("committedMib", 0) / capacity
    resident: float = 1 - host.get("freeMib", 0) * overcommit / capacity
    return min(1, max(committed, resident))


def decide(groups: list[Json], hosts: dict[str, Json], tokens: set[str]) -> Iterator[tuple[Any, ...]]:
    """Yields the steps to take, each as the name of a method of Steps and its arguments."""
    members = set()
    for group in groups:
        name, tags = group["AutoScalingGroupName"], {tag["Key"]: tag["Value"] for tag in group["Tags"]}
        uses = []
        for machine in group["Instances"]:
            instance, state = machine["InstanceId"], machine["LifecycleState"]
            members.add(instance)
            host = hosts.get(instance)
            cordon = (host or {}).get("cordon") or {}
            if state == "InService" and host:
                uses.append(use(host, float(tags["glovebox:overcommit"])))
            elif state == "Pending:Wait" and host:
                yield "complete", name, "launch", instance
            elif state == "Pending:Wait" and instance not in tokens:
                yield "invite", instance
            elif state == "Terminating:Wait":
                # A healthy machine that the API does not list may only be out of touch, so it is left to the hook.
                if cordon.get("state") == "drained" or not host and machine["HealthStatus"] == "Unhealthy":
                    yield "complete", name, "terminate", instance
                elif host and not cordon.get("deadline"):  # Another drain would put the deadline off.
                    yield "drain", instance, tags["glovebox:drain-minutes"]
        if uses:
            yield "report", name, 100 * sum(uses) / len(uses)
    for instance in sorted(tokens - members - hosts.keys()):
        yield "remove", instance


def aws(*args: str, stdin: str = "") -> str:
    command = "aws", *args, "--region", os.environ["AWS_REGION"], "--output", "json"
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout


def api(method: str, path: str, body: Json | None = None) -> Any:
    key = Path(os.environ["CREDENTIALS_DIRECTORY"], "key").read_text().strip()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    data = json.dumps(body).encode() if body else None
    with urlopen(Request(os.environ["GLOVEBOX_URL"] + path, data, headers, method=method), timeout=60) as reply:
        return json.load(reply)


class Steps:
    def __init__(self) -> None:
        self.cell, self.bucket = os.environ["CELL"], os.environ["BOOT_BUCKET"]
        self.prefix = f"join/{os.environ['HOST_ROLE_ID']}:"

    def survey(self) -> tuple[list[Json], dict[str, Json], set[str]]:
        # Tokens come first, so that none is of a machine that is newer than the list of machines.
        keys = aws("s3api", "list-objects-v2", "--bucket", self.bucket, "--prefix", self.prefix, "--query", "Contents")
        tokens = {item["Key"].removeprefix(self.prefix) for item in json.loads(keys or "null") or []}
        ours = f"Name=tag:glovebox:hosts-of,Values={self.cell}"
        groups = json.loads(aws("autoscaling", "describe-auto-scaling-groups", "--filters", ours))["AutoScalingGroups"]
        hosts = api("GET", "/v1/hosts").get("items", [])
        return groups, {host["id"]: host for host in hosts}, tokens

    def invite(self, instance: str) -> None:
        token = api("POST", "/v1/host-tokens", {"host": instance, "ttl": "3600s"})["token"]
        aws("s3", "cp", "-", f"s3://{self.bucket}/{self.prefix}{instance}", stdin=token)

    def complete(self, group: str, hook: str, instance: str) -> None:
        names = "--auto-scaling-group-name", group, "--lifecycle-hook-name", hook, "--instance-id", instance
        aws("autoscaling", "complete-lifecycle-action", *names, "--lifecycle-action-result", "CONTINUE")

    def drain(self, instance: str, minutes: str) -> None:
        order = {"killAfter": f"{60 * int(minutes)}s", "comment": "Auto Scaling is ending it"}
        api("POST", f"/v1/hosts/{instance}/drain", order)

    def remove(self, instance: str) -> None:
        try:
            api("DELETE", f"/v1/hosts/{instance}")
        except HTTPError as error:
            if error.code != 404:  # That is a machine which never joined.
                raise
        aws("s3", "rm", f"s3://{self.bucket}/{self.prefix}{instance}")

    def report(self, group: str, percent: float) -> None:
        metric = "--namespace", f"Glovebox/{self.cell}", "--metric-name", "CapacityUsed", "--unit", "Percent"
        aws("cloudwatch", "put-metric-data", *metric, "--dimensions", f"Group={group}", "--value", f"{percent:.1f}")


def main() -> int:
    steps, status = Steps(), 0
    for step, *args in decide(*steps.survey()):
        print(step, *args, flush=True)
        try:
            getattr(steps, step)(*args)
        except (OSError, subprocess.SubprocessError) as error:  # One host must not hold up the others.
            print(error, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
