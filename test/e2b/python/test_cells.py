import base64
import math
import threading
import unittest

from e2b import NotFoundException, SandboxException, TimeoutException
from e2b_code_interpreter import Sandbox


class Cells(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sandbox = Sandbox.create(envs={"A": "sandbox"})
        cls.addClassCleanup(cls.sandbox.kill)

    def test_output_and_errors(self):
        heard = []
        ran = self.sandbox.run_code("x = 6; print('a\\x85b\\u2028c'); x * 7", on_stdout=heard.append)
        self.assertEqual(([message.line for message in heard], ran.text), (["a\x85b\u2028c\n"], "42"))
        failed = self.sandbox.run_code("x / 0")
        self.assertEqual((failed.error.name, failed.execution_count), ("ZeroDivisionError", ran.execution_count + 1))
        self.assertIn("x / 0", failed.error.traceback)

    def test_languages_and_variables(self):
        run = self.sandbox.run_code
        self.assertEqual(run("import os; os.getenv('A')", envs={"A": "cell"}).text, "cell")
        self.assertEqual(run("echo $A $PWD", language="bash").logs.stdout, ["sandbox /home/user\n"])
        with self.assertRaisesRegex(SandboxException, "501.*python, javascript or bash"):
            run("1", language="r")

    def test_values(self):
        nan, *rest = self.sandbox.run_code("[float('nan'), -float('inf'), 2**70, 10**5000]").results[0].json
        self.assertTrue(math.isnan(nan))
        self.assertEqual(rest, [-math.inf, 2**70, "1" + "0" * 5000])
        frame = self.sandbox.run_code("import pandas; pandas.DataFrame({'b': [[1, {'c': ','}], ']'], 'a': [1, 2]})")
        self.assertEqual(list(frame.results[0].data.items()), [("b", [[1, {"c": ","}], "]"]), ("a", [1, 2])])
        shown = self.sandbox.run_code("display({'text/html': '<b>', 'a/b+json': {'n': 1}}, raw=True)").results[0]
        self.assertEqual((shown.html, shown.extra, shown.is_main_result), ("<b>", {"a/b+json": {"n": 1}}, False))

    def test_charts(self):
        (result,) = self.sandbox.run_code("""
            import datetime, matplotlib.pyplot as plt
            figure, (line, dots, bars, pie, boxes) = plt.subplots(5)
            line.plot([datetime.date(2030, 1, 2)], [3], label='sales'); line.set_ylabel('Mass (kg)')
            dots.scatter([1, 2], [3, float('nan')])
            bars.barh(['a', 'b'], [1, 2])
            pie.pie([3, 1], labels=['most', 'rest'])
            boxes.boxplot([[1, 2, 3, 4, 50]])
            plt.show()
        """).results
        self.assertEqual(base64.b64decode(result.png)[:4], b"\x89PNG")
        line, dots, bars, pie, boxes = result.chart.elements
        self.assertEqual((line.y_unit, line.elements[0].points), ("kg", [("2030-01-02T00:00:00+00:00", 3.0)]))
        self.assertEqual(dots.elements[0].points[0], (1.0, 3.0))
        self.assertEqual([(bar.label, bar.value) for bar in bars.elements], [("a", 1), ("b", 2)])
        self.assertEqual([(part.label, part.angle) for part in pie.elements], [("most", 270), ("rest", 90)])
        self.assertEqual([(box.min, box.median, box.max, box.outliers) for box in boxes.elements], [(1, 3, 4, [50])])

    def test_a_timeout_interrupts(self):
        self.sandbox.run_code("kept = 1")
        with self.assertRaises(TimeoutException):
            self.sandbox.run_code("import time; time.sleep(600)", timeout=0.5)
        self.assertEqual(self.sandbox.run_code("kept").text, "1")

    def test_contexts(self):
        context = self.sandbox.create_code_context(cwd="/tmp", language="js")
        self.assertEqual([each.id for each in self.sandbox.list_code_contexts()], ["python", "javascript", context.id])
        self.assertEqual(self.sandbox.run_code("const here = process.cwd(); here", context=context).text, "/tmp")
        self.sandbox.restart_code_context(context)
        self.assertEqual(self.sandbox.run_code("here", context=context).error.name, "ReferenceError")
        self.sandbox.remove_code_context(context)
        with self.assertRaises(NotFoundException):
            self.sandbox.restart_code_context(context)

    def test_a_killed_sandbox_raises(self):
        doomed = Sandbox.create("base")
        self.addCleanup(doomed.kill)
        with self.assertRaisesRegex(TimeoutException, "was killed"):
            doomed.run_code(
                "console.log('begun'); await new Promise(() => {})",
                language="js",
                on_stdout=lambda _: threading.Thread(target=doomed.kill).start(),
            )
