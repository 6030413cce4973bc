import io
import os
import random
import tarfile
import tempfile
import unittest
from pathlib import Path

from glovebox import DataLossError
from glovebox._unpack import unpack

KINDS = [tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE]


def entry(name, kind=tarfile.REGTYPE, target="", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.mode = kind, target, 0o6777
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf()


class Unpack(unittest.TestCase):
    def test_no_archive_reaches_outside(self):
        chance, placed = random.Random(1), 0
        for _ in range(150):
            with tempfile.TemporaryDirectory() as top:
                # No name climbs more than three steps, so even a failure stays inside `top`.
                outside, target = Path(top, "1/2/3/outside"), Path(top, "1/2/3/target")
                outside.mkdir(parents=True)
                target.mkdir()
                (outside / "a").write_text("mine")
                (target / "door").symlink_to(outside)
                os.link(outside / "a", target / "twin")

                def name(outside=outside):
                    steps = chance.choices(["a", "a", "b", "b", "..", ".", "door", "twin", "outside"], k=3)
                    return chance.choice(["", "", "", f"{outside}/"]) + "/".join(steps[: chance.randint(1, 3)])

                for _ in range(2):
                    archive = b"".join(entry(name(), chance.choice(KINDS), name()) for _ in range(8))
                    try:
                        unpack(io.BytesIO(archive + bytes(1024)), str(target))
                    except OSError:
                        pass
                self.assertEqual([(path.name, path.read_text()) for path in outside.iterdir()], [("a", "mine")])
                self.assertEqual(sorted(os.listdir(outside.parent)), ["outside", "target"])
                for path in target.rglob("*"):
                    placed += path.name in "ab"
                    if path.is_symlink() and os.readlink(path) != str(outside):
                        self.assertTrue(Path(os.path.realpath(path)).is_relative_to(target.resolve()), path)
                    self.assertEqual(path.lstat().st_mode & 0o6000, 0)
        self.assertGreater(placed, 150)

    def test_a_broken_archive_is_an_error(self):
        for archive in (
            b"",
            entry("no end"),
            entry("a") + b"x" * 512 + bytes(1024),
            entry("short", size=5000) + bytes(1024),
            entry("negative", pax_headers={"size": "-1536"}) + bytes(1024),
            entry("header", tarfile.XHDTYPE, size=1 << 32) + bytes(1024),
        ):
            with self.subTest(archive[:8]), tempfile.TemporaryDirectory() as target:
                self.assertRaises(DataLossError, unpack, io.BytesIO(archive), target)
                self.assertLessEqual(set(os.listdir(target)), {"no end", "a"})
