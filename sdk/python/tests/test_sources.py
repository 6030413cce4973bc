"""What Python can pass as a file or as input. These tests need an instance, as in GLOVEBOX_URL."""

import asyncio
import io
import os
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from glovebox import AsyncSandbox, CommandError, FailedPreconditionError, NotFoundError, Sandbox, _sources


def broken():
    yield b"x" * 300_000
    raise OSError("the disk failed")


class Sources(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sandbox = cls.enterClassContext(Sandbox.create(ttl=timedelta(minutes=2), inputs={"a": "é"}))

    def test_every_kind_arrives(self):
        data = "é\n".encode()
        for source in (data, "é\n", memoryview(data), io.BytesIO(data), io.StringIO("é\n"), [data[:1], b"", data[1:]]):
            self.sandbox.files.write("kind", source)
            self.assertEqual(self.sandbox.files.read("kind"), data)
        self.assertEqual(self.sandbox.files.read_text("/inputs/a"), "é")

    def test_a_file_does_not_take_a_call_for_each_line(self):
        with open(__file__, encoding="utf-8") as text, open(__file__, "rb", buffering=0) as raw:
            self.assertEqual([len(list(_sources.pieces(file))) for file in (text, raw)], [1, 1])

    def test_async_iterables_arrive(self):
        async def main():
            sandbox = await AsyncSandbox.connect(self.sandbox.id)
            await sandbox.files.write("copy", sandbox.files.stream("/inputs/a"))
            return (await sandbox.run("cat copy -", stdin=sandbox.files.stream("copy"))).stdout

        self.assertEqual(asyncio.run(main()), "éé")

    def test_a_source_that_blocks_holds_up_neither_other_work_nor_the_loops_end(self):
        released, ended = threading.Event(), []
        self.addCleanup(released.set)

        def silent():
            ended.append(released.wait(60))
            yield "late"

        async def main():
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
            sandbox = await AsyncSandbox.connect(self.sandbox.id)
            await sandbox.start("cat", stdin=silent())
            return (await sandbox.run("cat", stdin=["soon"])).stdout

        self.assertEqual((asyncio.run(main()), ended), ("soon", []))

    def test_a_pipe_gives_what_it_had_buffered_and_can_be_closed_while_it_is_silent(self):
        near, far = os.pipe()
        self.addCleanup(os.close, far)
        with open(near, "rb") as pipe:
            os.write(far, b"header\none\n")
            pipe.readline()
            os.write(far, b"two\n")
            self.assertEqual(self.sandbox.run("head -n 2", stdin=pipe).stdout, "one\ntwo\n")

    def test_a_failed_read_changes_no_file(self):
        self.sandbox.files.write("kept", "old")
        self.assertRaisesRegex(OSError, "the disk failed", self.sandbox.files.write, "kept", broken())
        self.assertEqual(self.sandbox.files.read("kept"), b"old")
        self.assertEqual([self.sandbox.files.exists(path) for path in ("kept", "kept/below")], [True, False])

    def test_a_failed_read_never_passes_for_the_end_of_input(self):
        self.assertRaisesRegex(OSError, "the disk failed", self.sandbox.run, "wc; touch whole", stdin=broken())
        self.assertFalse(self.sandbox.files.exists("whole"))

    def test_a_source_that_is_another_call_can_fail_too(self):
        with self.assertRaises(NotFoundError):
            self.sandbox.run("cat", stdin=self.sandbox.files.stream("missing"))

    def test_input_outlasts_a_pause(self):
        paused = threading.Event()

        def lines():
            paused.wait()
            yield "late"

        with Sandbox.create() as sandbox:
            fed, other = sandbox.start("cat", stdin=lines()), sandbox.start("cat", open_stdin=True)
            sandbox.pause()
            paused.set()
            self.assertRaisesRegex(FailedPreconditionError, "paused", other.close_stdin)
            self.assertRaisesRegex(FailedPreconditionError, "paused", sandbox.files.exists, "a")
            sandbox.resume()
            self.assertEqual(fed.wait().stdout, "late")

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(TypeError, "polcy", Sandbox.create, polcy="risk: [deploy]")
        self.assertRaisesRegex(TypeError, "volumes must be a list", Sandbox.create, volumes="cache")
        self.assertRaises(TypeError, self.sandbox.run, "true", env={"A": 1})
        self.assertRaisesRegex(TypeError, "not int", self.sandbox.files.write, "number", 5)
        self.assertRaisesRegex(TypeError, "not dict", self.sandbox.files.write, "a.json", {"a": 1})
        self.assertRaisesRegex(TypeError, "seconds or a timedelta", self.sandbox.run, "true", timeout="5s")
        self.assertRaisesRegex(ValueError, "finite", self.sandbox.run, "true", timeout=float("inf"))
        self.assertRaisesRegex(CommandError, "exit code 3\nwhy", self.sandbox.run, "echo why >&2; exit 3", check=True)
