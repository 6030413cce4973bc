import io
import time
import unittest
import urllib.request

from e2b import (
    AuthenticationException,
    CommandExitException,
    FileNotFoundException,
    FilesystemEventType,
    FileType,
    InvalidArgumentException,
    NotFoundException,
    PtySize,
    Sandbox,
    SandboxException,
    TimeoutException,
)


def until(found):
    deadline = time.monotonic() + 120
    while not (value := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


class Inside(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sandbox = Sandbox.create(envs={"FROM": "sandbox"})
        cls.addClassCleanup(cls.sandbox.kill)
        cls.commands, cls.files = cls.sandbox.commands, cls.sandbox.files

    def out(self, script, **options):
        return self.commands.run(script, **options).stdout

    def failure(self, script, **options):
        with self.assertRaises(CommandExitException) as caught:
            self.commands.run(script, **options)
        return caught.exception

    def test_users_and_folders(self):
        self.assertEqual(self.out("echo $USER $PWD $FROM $A", envs={"A": "é"}), "user /home/user sandbox é\n")
        self.assertEqual(self.out("echo $(id -u) $PWD", user="root"), "0 /root\n")
        self.assertEqual(self.out("pwd", cwd="~/.."), "/home\n")
        with self.assertRaisesRegex(InvalidArgumentException, "/home/user/absent"):
            self.out("true", cwd="absent")
        with self.assertRaisesRegex(AuthenticationException, "only `user` and `root`"):
            self.out("true", user="alice")

    def test_sudo(self):
        self.assertEqual(self.out("sudo -E -u root A=b printenv A && sudo -- id -u; pwd"), "b\n0\n/home/user\n")
        self.assertIn("begin the command with sudo", self.failure("true && sudo id").stderr)
        refused = self.failure("sudo -u user id")
        self.assertEqual((refused.stdout, "does not support -u" in refused.stderr), ("", True))

    def test_endings(self):
        failed = self.failure("echo out; echo err >&2; exit 3")
        self.assertEqual(
            (failed.exit_code, failed.stdout, failed.stderr, failed.error), (3, "out\n", "err\n", "exit status 3")
        )
        signaled = self.failure("kill -TERM $$")
        self.assertEqual((signaled.exit_code, signaled.error), (-1, "signal: terminated"))
        with self.assertRaises(TimeoutException):
            self.out("sleep 600", timeout=0.2)
        until(lambda: not [p for p in self.commands.list() if "sleep 600" in p.args])
        self.assertEqual(self.out("echo long", timeout=20 * 86400), "long\n")

    def test_input_and_reconnection(self):
        first = self.commands.run("echo $$; wc -c", background=True, stdin=True)
        self.assertEqual(next(iter(first))[0], f"{first.pid}\n")
        first.disconnect()
        again = self.commands.connect(first.pid)
        self.commands.send_stdin(first.pid, b"\0" * (2**20 + 5))
        self.commands.close_stdin(first.pid)
        self.assertEqual(again.wait().stdout, f"{2**20 + 5}\n")
        self.assertFalse(self.commands.kill(first.pid))
        with self.assertRaises(NotFoundException):
            self.commands.connect(first.pid)

        deaf = self.commands.run("sleep 601", background=True)
        with self.assertRaisesRegex(SandboxException, "option `stdin`"):
            self.commands.send_stdin(deaf.pid, "x")
        self.assertTrue(deaf.kill())
        self.assertNotIn(deaf.pid, [p.pid for p in self.commands.list()])

    def test_terminal(self):
        pty, seen = self.sandbox.pty, []
        pid = (first := pty.create(PtySize(rows=24, cols=80))).pid
        first.disconnect()
        again = pty.connect(pid)
        pty.resize(pid, PtySize(rows=31, cols=97))
        pty.send_stdin(pid, b"stty size; exit\n")
        again.wait(on_pty=seen.append)
        self.assertIn(b"31 97", b"".join(seen))

    def test_transfers(self):
        content = bytes(range(256)) * 3000
        for name, options in {"form": {}, "octets": {"use_octet_stream": True}, "gzip": {"gzip": True}}.items():
            with self.subTest(name):
                info = self.files.write(f"~/sent/ü {name}", io.BytesIO(content), metadata={"Via": name}, **options)
                self.assertEqual((info.path, info.metadata), (f"/home/user/sent/ü {name}", {"via": name}))
                self.assertEqual(self.files.read(info.path, format="bytes"), content)
        with urllib.request.urlopen(self.sandbox.download_url("sent/ü form", use_signature_expiration=600)) as reply:
            self.assertEqual(reply.read(), content)
        with self.assertRaises(FileNotFoundException):
            self.files.read("absent")
        with self.assertRaisesRegex(InvalidArgumentException, "is a folder"):
            self.files.read("sent")

        self.files.write_files([{"path": "/app/a/b", "data": "1"}, {"path": "/opt/tool/c", "data": "2"}])
        self.assertEqual(self.out("cat /app/a/b /opt/tool/c; touch /app/more"), "12")
        self.assertEqual(self.files.get_info(self.files.write("own", "", user="root").path, user="root").owner, "root")

    def test_entries(self):
        self.out("mkdir -p t/a/b/c t/shut; cd t; touch a/f; chmod 0 shut")
        self.out("cd t; ln -s a dir; ln -s dir/f file; ln -s loop loop; ln -s nowhere void")
        got = [(e.path.removeprefix("/home/user/t/"), e.type, e.symlink_target) for e in self.files.list("t", depth=2)]
        folder, file, link, t = FileType.DIR, FileType.FILE, FileType.SYMLINK, "/home/user/t/"
        self.assertEqual(
            got,
            [
                ("a", folder, None),
                ("a/b", folder, None),
                ("a/f", file, None),
                ("dir", folder, t + "a"),
                ("file", file, t + "dir/f"),
                ("loop", link, t + "loop"),
                ("shut", folder, None),
                ("void", link, t + "nowhere"),
            ],
        )
        self.assertEqual([e.name for e in self.files.list("t/dir")], ["b", "f"])
        self.assertFalse(self.files.exists("t/a/f/below"))
        self.assertFalse(self.files.make_dir("t/dir"))
        for call in self.files.make_dir, self.files.list, self.files.watch_dir:
            with self.assertRaisesRegex(InvalidArgumentException, "not a directory"):
                call("t/a/f")
        self.assertEqual(self.files.rename("t/a/f", "t/new/g").path, t + "new/g")
        with self.assertRaises(FileNotFoundException):
            self.files.rename("t/a/f", "t/never/g")
        self.files.remove("t/a")
        self.assertEqual([self.files.exists(name) for name in ("t/a", "t/never", "t/dir")], [False, False, True])

    def test_polling_watcher(self):
        self.files.make_dir("watched/below")
        handle, seen = self.files.watch_dir("watched", recursive=True), []
        self.files.write("watched/below/a", "text")
        self.files.remove("watched/below/a")
        until(lambda: seen.extend((e.type, e.name) for e in handle.get_new_events()) or len(seen) >= 4)
        kind = FilesystemEventType
        self.assertEqual(seen, [(k, "below/a") for k in (kind.CREATE, kind.CHMOD, kind.WRITE, kind.REMOVE)])
        self.files.remove("watched")
        with self.assertRaisesRegex(NotFoundException, "was removed"):
            until(lambda: handle.get_new_events() and False)
        handle.stop()
