# Generated from _async/policies.py by sdk/python/generate.py. DO NOT EDIT.
"""Policies: stored, checked, suggested and applied."""

from collections.abc import Iterator

from .._gen.glovebox.v1 import policy_pb
from .._gen.glovebox.v1.policy_pb import NamedPolicy
from .._gen.glovebox.v1.task_pb import Task
from .._options import Policy, policy_text
from .link import Link


class Policies:
    """A policy is YAML or JSON text, or the same as a mapping."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def put(self, name: str, policy: Policy) -> NamedPolicy:
        """Stores it for use as `policy_name`."""
        request = policy_pb.PutPolicyRequest(name=name, policy=policy_text(policy))
        return self._link.repeat(self._link.api.policies.put_policy, request)

    def get(self, name: str) -> NamedPolicy:
        return self._link.repeat(self._link.api.policies.get_policy, policy_pb.GetPolicyRequest(name=name))

    def delete(self, name: str) -> None:
        self._link.once(self._link.api.policies.delete_policy, policy_pb.DeletePolicyRequest(name=name))

    def check(self, policy: Policy, *, trust: str = "") -> policy_pb.CheckPolicyResponse:
        """Says by line, in `faults`, what would keep this key from using it."""
        request = policy_pb.CheckPolicyRequest(policy=policy_text(policy), trust=trust)
        return self._link.repeat(self._link.api.policies.check_policy, request)

    def suggest(self, sandbox_id: str, *, run_id: str = "") -> str:
        """Returns the narrowest policy for what a sandbox tried. Its code chose the hosts, so read it first."""
        request = policy_pb.SuggestPolicyRequest(sandbox_id=sandbox_id, run_id=run_id)
        return (self._link.repeat(self._link.api.policies.suggest_policy, request)).policy

    def apply(self, task_id: str, policy: Policy | None = None, *, policy_name: str = "") -> Task:
        """Gives a live task new egress rules. UnavailableError tells at once of a host that did not confirm."""
        request = policy_pb.ApplyPolicyRequest(task_id=task_id, policy=policy_text(policy), policy_name=policy_name)
        return self._link.once(self._link.api.policies.apply_policy, request)

    def list(self) -> Iterator[NamedPolicy]:
        return self._link.pages(self._link.api.policies.list_policies, policy_pb.ListPoliciesRequest())
