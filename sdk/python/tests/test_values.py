import pickle
import random
import subprocess
import sys
import unittest

import glovebox
from glovebox._cells import parse_exact
from glovebox._errors import denied, from_code
from glovebox._runs import OutputTrack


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

    def test_errors_cross_processes(self):
        for error in (from_code("internal", "why"), denied(approval_id="apr_1", sandbox_id="sbx_1", reason="no")):
            copy = pickle.loads(pickle.dumps(error))
            self.assertEqual((type(copy), str(copy), vars(copy)), (type(error), str(error), vars(error)))

    def test_every_name_resolves_and_none_is_loaded_early(self):
        for name in glovebox.__all__:
            self.assertEqual(getattr(glovebox, name).__name__, name)
        subprocess.run([sys.executable, "-c", "import glovebox, sys; assert 'protobuf' not in sys.modules"], check=True)
