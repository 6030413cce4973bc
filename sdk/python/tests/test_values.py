import hashlib
import pickle
import random
import subprocess
import sys
import unittest
from types import SimpleNamespace

import glovebox
from glovebox._cells import parse_exact
from glovebox._errors import denied, from_code
from glovebox._runs import OutputTrack
from glovebox.v1 import Approval, ApprovalBody, HeldRequest


class Values(unittest.TestCase):
    def test_an_integer_has_no_limit_of_digits(self):
        self.assertTrue(parse_exact("[-1" + "0" * 9999 + "7]") == [-(10**10000) - 7])

    def test_overlapping_pieces_give_each_character_once(self):
        chance, text = random.Random(1), "aé€😀" * 200
        data, track, seen = text.encode(), OutputTrack("stdout", 0), ""
        while track.offset < len(data):
            start = max(0, track.offset - chance.randrange(4))
            if output := track.take(start, data[start : start + chance.randrange(8)]):
                seen += output.text
        self.assertEqual((seen, track.text(), track.end()), (text, text, None))
        self.assertRaises(glovebox.OutOfRangeError, track.take, len(data) + 1, b"x")

    def test_a_held_body_is_read_in_pieces_and_checked(self):
        client = glovebox.Client("https://glovebox.example", "key")
        held = HeldRequest(body_size=5, body_sha256=hashlib.sha256(b"whole").hexdigest())

        def read(body):
            client.api.approvals = SimpleNamespace(
                get_approval=lambda _: Approval(request=held),
                read_approval_body=lambda request: ApprovalBody(data=body[request.offset :][:2]),
            )
            return client.approvals.read_body("apr_1")

        self.assertEqual(read(b"whole"), b"whole")
        for body in (b"who", b"whale", b"wholesale"):
            self.assertRaises(glovebox.DataLossError, read, body)

    def test_errors_cross_processes(self):
        for error in (from_code("internal", "why"), denied(approval_id="apr_1", sandbox_id="sbx_1", reason="no")):
            copy = pickle.loads(pickle.dumps(error))
            self.assertEqual((type(copy), str(copy), vars(copy)), (type(error), str(error), vars(error)))

    def test_every_name_resolves_and_none_is_loaded_early(self):
        for name in glovebox.__all__:
            self.assertEqual(getattr(glovebox, name).__name__, name)
        subprocess.run([sys.executable, "-c", "import glovebox, sys; assert 'protobuf' not in sys.modules"], check=True)
