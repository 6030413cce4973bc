import unittest
from datetime import UTC, datetime, timedelta

from e2b import Sandbox, SandboxNotFoundException, SandboxQuery, SandboxState, Template, Volume


class Control(unittest.TestCase):
    def create(self, *args, **options):
        sandbox = Sandbox.create(*args, **options)
        self.addCleanup(sandbox.kill)
        return sandbox

    def assert_lives(self, sandbox, seconds):
        left = sandbox.get_info().end_at - datetime.now(UTC)
        self.assertAlmostEqual(left, timedelta(seconds=seconds), delta=timedelta(seconds=30))

    def test_life(self):
        sandbox = self.create(timeout=600)
        self.assertTrue(sandbox.is_running())
        Sandbox.connect(sandbox.sandbox_id, timeout=100)
        self.assert_lives(sandbox, 600)
        sandbox.connect(timeout=900)
        self.assert_lives(sandbox, 900)
        sandbox.set_timeout(100)
        self.assert_lives(sandbox, 100)

        self.assertTrue(sandbox.kill())
        self.assertFalse(sandbox.kill())
        self.assertFalse(sandbox.is_running())
        with self.assertRaises(SandboxNotFoundException):
            sandbox.connect()

    def test_pause_and_list(self):
        metadata = {"who & why": "a=b 100%41 +é"}
        first, second = self.create(metadata=metadata), self.create(metadata=metadata)
        self.create(metadata={"who & why": "other"})
        self.assertTrue(first.pause())
        self.assertFalse(first.pause())
        self.assertFalse(first.is_running())

        def listed(state=None, **options):
            pages, found = Sandbox.list(SandboxQuery(metadata=metadata, state=state), **options), []
            while pages.has_next:
                found.append([info.sandbox_id for info in pages.next_items()])
            return found

        self.assertEqual(listed(limit=1), [[second.sandbox_id], [first.sandbox_id]])
        self.assertEqual(listed(limit=1, order="asc"), [[first.sandbox_id], [second.sandbox_id]])
        self.assertEqual(listed([SandboxState.PAUSED]), [[first.sandbox_id]])
        first.connect()
        self.assertTrue(first.is_running())
        self.assertEqual(first.get_info().metadata, metadata)

    def test_unsupported_calls_say_what_to_use(self):
        for advice, call in {
            "glovebox volume create": lambda: Volume.create("cache"),
            "glovebox template build": lambda: Template.build(Template().from_base_image(), "mine"),
            "glovebox mcp config": lambda: Sandbox.create("base", mcp={"fetch": {}}),
            "glovebox template list": lambda: Sandbox.create("missing"),
        }.items():
            with self.subTest(advice), self.assertRaisesRegex(Exception, advice):
                call()
