"""Whatever stops the caller leaves nothing running. These tests need an instance, as in GLOVEBOX_URL."""

import asyncio
import functools
import os
import signal
import threading
import unittest
from unittest import mock

from glovebox import AsyncClient, AsyncSandbox, Client, Sandbox, _awaiting, _blocking
from glovebox.v1 import GetRunRequest
from protobuf.wkt import Duration


def exit_codes(sandbox):
    runs = Client().api.runs
    return [runs.get_run(GetRunRequest(id=run.id, wait=Duration(seconds=30))).exit_code for run in sandbox.runs()]


def states(task):
    return [info.state for info in Client().sandboxes.list(state="all", task_id=task.id)]


def interrupt_first_reply():
    """Ctrl-C comes when the API has acted, and before the caller knows what it made."""
    receive, calls = _blocking.receive, []

    def interrupted(sock, size):
        calls.append(data := receive(sock, size))
        if len(calls) == 1:
            raise KeyboardInterrupt
        return data

    return mock.patch.object(_blocking, "receive", interrupted)


class CtrlC(unittest.TestCase):
    def setUp(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))

    def test_it_kills_the_command_and_then_the_sandbox(self):
        def press_soon(_):
            threading.Timer(0.02, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()

        with self.assertRaises(KeyboardInterrupt), Sandbox.create() as sandbox:
            try:
                sandbox.run("echo begun; sleep 600", on_stdout=press_soon)
            finally:
                self.assertEqual(exit_codes(sandbox), [137])
        self.assertEqual(sandbox.info().ending, "killed")

    def test_it_finds_a_sandbox_whose_id_never_arrived(self):
        task = Client().tasks.create()
        with self.assertRaises(KeyboardInterrupt), interrupt_first_reply():
            Sandbox.create(task_id=task.id)
        self.assertEqual(states(task), ["ended"])

    def test_it_kills_a_command_that_nobody_streams(self):
        def press_once_it_runs():
            with changes:
                next(changes)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        with Sandbox.create() as sandbox:
            changes = sandbox.files.watch(".")
            threading.Thread(target=press_once_it_runs).start()
            self.assertRaises(KeyboardInterrupt, sandbox.run, "touch begun; sleep 600")
            self.assertEqual(exit_codes(sandbox), [137])

    def test_it_finds_a_command_whose_id_never_arrived(self):
        with Sandbox.create() as sandbox:
            for begin in (functools.partial(sandbox.run, on_stdout=print), sandbox.start):
                with self.assertRaises(KeyboardInterrupt), interrupt_first_reply():
                    begin("sleep 600")
            self.assertEqual(exit_codes(sandbox), [137, 137])

    def test_a_block_kills_only_what_it_made(self):
        with Sandbox.create() as sandbox:
            with Sandbox.connect(sandbox.id), sandbox.start("read line; exit 5", open_stdin=True) as kept:
                kept.detach()
            with Client().attach(kept.id) as attached, sandbox.start("sleep 600"):
                pass
            attached.write("\n")
            self.assertEqual(exit_codes(sandbox), [137, 5])


class Cancellation(unittest.TestCase):
    def test_it_kills_the_command_and_the_sandbox_even_when_repeated(self):
        task = Client().tasks.create()

        async def work(begun):
            async with AsyncSandbox.create(task_id=task.id) as sandbox:
                await sandbox.run("echo begun; sleep 600", on_stdout=lambda _: begun.set())

        async def main():
            worker = asyncio.create_task(work(begun := asyncio.Event()))
            await begun.wait()
            while worker.cancel():
                await asyncio.sleep(0.001)
            return worker.cancelled()

        self.assertTrue(asyncio.run(main()))
        self.assertEqual(states(task), ["ended"])

    def test_it_finds_a_sandbox_whose_id_never_arrived(self):
        task, receive = Client().tasks.create(), _awaiting.receive

        async def main():
            async def cancelled(sock, size):
                data = await receive(sock, size)
                if not creation.cancelling():
                    creation.cancel()
                    await asyncio.sleep(0)
                return data

            with mock.patch.object(_awaiting, "receive", cancelled):
                await (creation := asyncio.create_task(AsyncSandbox.create(task_id=task.id)))

        self.assertRaises(asyncio.CancelledError, asyncio.run, main())
        self.assertEqual(states(task), ["ended"])

    def test_a_wait_that_timed_out_can_go_on(self):
        async def main():
            async with AsyncClient() as client, client.sandboxes.create() as sandbox:
                process = await sandbox.start("echo one; cat", open_stdin=True)
                self.assertEqual((await anext(process)).text, "one\n")
                with self.assertRaises(TimeoutError):
                    await asyncio.wait_for(process.wait(), 0.02)
                await process.write("two\n")
                await process.close_stdin()
                return (await process.wait()).stdout

        self.assertEqual(asyncio.run(main()), "one\ntwo\n")


class Sharing(unittest.TestCase):
    def test_threads_and_a_forked_child_share_a_handle(self):
        echoed = {}

        def echo(text):
            echoed[text] = sandbox.run(["echo", "-n", text]).stdout

        with Sandbox.create() as sandbox:
            if not (child := os.fork()):
                try:
                    echo("child")
                    sandbox.__exit__(None, None, None)
                finally:
                    os._exit(echoed != {"child": "child"})
            threads = [threading.Thread(target=echo, args=[str(n)]) for n in range(8)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            self.assertEqual(echoed, {str(n): str(n) for n in range(8)})
            self.assertEqual(sandbox.info().state, "running")
