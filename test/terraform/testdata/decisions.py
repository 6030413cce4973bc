"""What the scaler decides where a cell that is well never leads it."""

import unittest

from scaler import decide

TAGS = [{"Key": "glovebox:overcommit", "Value": "10"}, {"Key": "glovebox:drain-minutes", "Value": "60"}]
IDLE = {"capacityMib": 1000, "freeMib": 100}


def steps(states, hosts, tokens=(), health="Healthy"):
    machines = [{"InstanceId": i, "LifecycleState": state, "HealthStatus": health} for i, state in states.items()]
    return list(decide([{"AutoScalingGroupName": "g", "Tags": TAGS, "Instances": machines}], hosts, set(tokens)))


class Decisions(unittest.TestCase):
    def test_use(self):
        for host, percent in [
            (IDLE, 0),
            (IDLE | {"committedMib": 500, "freeMib": 75}, 50),
            (IDLE | {"committedMib": 500, "freeMib": 25}, 75),
            ({"capacityMib": 1000}, 100),
            (IDLE | {"cordon": {"state": "cordoned"}}, 100),
            (IDLE | {"dedication": {"tenancy": "dedicated", "state": "dedicated"}}, 100),
            (IDLE | {"dedication": {"tenancy": "dedicated", "state": "vacant"}}, 0),
        ]:
            both = steps({"a": "InService", "b": "InService"}, {"a": host, "b": IDLE})
            self.assertEqual(both, [("report", "g", percent / 2)], host)

    def test_a_cell_that_hears_no_host_changes_nothing(self):
        self.assertEqual(steps({"a": "InService", "b": "Terminating:Wait", "c": "Pending:Wait"}, {}, "abc"), [])

    def test_a_dead_machine_is_not_waited_for(self):
        ending = {"a": "Terminating:Wait"}
        self.assertEqual(steps(ending, {}, health="Unhealthy"), [("complete", "g", "terminate", "a")])
        self.assertEqual(steps(ending, {"a": IDLE}, health="Unhealthy"), [("drain", "a", "60")])

    def test_a_deadline_is_set_once(self):
        ending, cordon = {"a": "Terminating:Wait"}, {"state": "draining"}
        self.assertEqual(steps(ending, {"a": IDLE | {"cordon": cordon}}), [("drain", "a", "60")])
        self.assertEqual(steps(ending, {"a": IDLE | {"cordon": cordon | {"deadline": "soon"}}}), [])

    def test_only_a_host_that_is_gone_from_both_is_removed(self):
        self.assertEqual(steps({"a": "Standby"}, {"b": IDLE, "by-hand": IDLE}, "abc"), [("remove", "c")])


unittest.main()
