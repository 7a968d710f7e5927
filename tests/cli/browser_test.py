#!/usr/bin/env python3
"""Opens each kind of report in headless Chromium, and uses a fleet's page as a reader would.

    browser_test.py SPILLWAY [FOLDER]   with FOLDER, also saves a picture of each page there
"""

import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ODD = "tests/cli/odd_names.json"
NODES = "--node-types scenarios/node_types.csv --trials 1"
RUN_PLOTS = "container pool stage-graph"
REPORTS = [
    ("", f"check scenarios/fleet {ODD} --trials 3"),
    ("container", "layout --executor-memory 33g --executor-cores 5"),
    (RUN_PLOTS, f"run {ODD}"),
    (RUN_PLOTS, "run tests/truth/runs/cache-then-sort/roomy.zstd --executor-memory 600m --trials 3"),
    (RUN_PLOTS, "diagnose tests/truth/runs/hash-join/900m-2c.zstd --trials 3"),
    ("", "import tests/truth/runs/sort/tight.zstd -o /dev/null"),
    ("heat-map", "compare scenarios/skewed_join.json --trials 3"),
    ("heat-map", f"compare {ODD} --vary spark.executor.memory=100m,1g,4g --vary spark.executor.cores=1,4"),
    ("growth", f"headroom {ODD} --trials 3 --max-scale 4"),
    ("container", f"recommend {ODD} --trials 3 --keep spark.sql.shuffle.partitions"),
    ("spending", f"plan scenarios/migration {ODD} JOBS/7.json {NODES} --from-node memory-16 --to-node general-16"),
    ("night cluster-use",
     f"capacity scenarios/night {ODD} JOBS/7.json --node-cores 15 --node-memory 56g --trials 1"),
    ("predicted-real", "verify tests/truth/runs/orders-report --trials 1"),
]
VIEWS = [(390, "screen"), (718, "print"), (1280, "screen")]  # a phone, A4 within its margins, and a laptop
LONG_NAME = "com.example.warehouse.nightly." + "CustomerOrdersEnrichment" * 6
JOBS = "[...document.querySelectorAll('table.sortable')].findLast(table => table.tBodies.length == 1000)"


class Browser:
    """One tab, driven through Chromium's DevTools protocol over a pair of pipes."""

    def __init__(self, program, profile):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--remote-debugging-pipe", f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Log", "Runtime":
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            if not (more := self.process.stdout.read1()):
                raise EOFError("the browser has ended")
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        request = json.dumps({"id": 1, "method": method, "params": params, **self.session})
        self.process.stdin.write(request.encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            self.events.append(message)
        return message["result"]

    def view(self, width, media):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media)

    def open(self, page, scripts=True):
        self.view(1280, "screen")
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events = []
        self.call("Page.navigate", url=page.as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive())

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def errors(self):
        """The console names a malformed SVG attribute, and anything that the page may not load or run."""
        self.value("0")
        return [event for event in self.events if event["method"] in ("Log.entryAdded", "Runtime.exceptionThrown")]

    def close(self):
        self.process.terminate()
        self.process.communicate()


class BrowserTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder, ignore_errors=True)
        cls.browser = Browser(CHROMIUM, cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)
        # Job N sorts 4 N MiB in one task, so the spill rises with N, from nothing through MiB to GiB.
        (cls.folder / "jobs").mkdir()
        for job in range(1, 1001):
            stage = {"read": {"partitions": 1, "bytes": f"{4 * job}m", "row_bytes": 200}, "operators": [{"op": "sort"}]}
            (cls.folder / "jobs" / f"{job}.json").write_text(json.dumps(
                {"spillway": 1, "name": LONG_NAME if job == 7 else f"job{job}x", "workload": {"stages": [stage]}}))
        cls.fleet = cls.report("check JOBS --trials 1 --executor-memory 800m", "fleet.html")

    @classmethod
    def report(cls, command, name="page.html"):
        words = [SPILLWAY, *command.replace("JOBS", f"{cls.folder}/jobs").split(), "--html", cls.folder / name]
        done = subprocess.run(words, capture_output=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        return cls.folder / name

    def picture(self, name):
        if PICTURES:
            picture = self.browser.call("Page.captureScreenshot")["data"]
            Path(PICTURES, f"{name}.png").write_bytes(base64.b64decode(picture))

    def assert_nothing_is_cut_off(self):
        self.assertEqual(self.browser.value(
            "[document.documentElement, ...document.querySelectorAll('.scroll:has(> .cards)')]"
            ".filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 80))"), [])

    def test_the_browser_reports_a_malformed_plot(self):
        (self.folder / "bad.html").write_text('<svg><rect width="nan"/></svg>')
        self.browser.open(self.folder / "bad.html")
        self.assertTrue(self.browser.errors())

    def test_each_report_has_its_plots_and_keeps_names_as_text(self):
        for plots, command in REPORTS:
            with self.subTest(command):
                self.browser.open(self.report(command))
                for width, media in VIEWS:
                    self.browser.view(width, media)
                    self.assert_nothing_is_cut_off()
                    self.picture(f"{command.split()[0]}-{width}")
                self.assertEqual(self.browser.errors(), [])
                drawn = self.browser.value("[...document.querySelectorAll('svg')].map(svg => svg.dataset.plot)")
                self.assertLessEqual(set(plots.split()), set(drawn))
                self.assertIsNone(self.browser.value("document.querySelector('main script, img, iframe, link, a')"))

    def test_a_long_name_hides_no_figure_on_a_screen_a_phone_or_paper(self):
        self.browser.open(self.fleet)
        for width, media in VIEWS:
            with self.subTest(width):
                self.browser.view(width, media)
                self.assert_nothing_is_cut_off()
                self.browser.value(f"{JOBS}.parentNode.parentNode.scrollIntoView()")
                self.picture(f"fleet-{width}")

    def test_jobs_sort_by_their_figures_and_filter_by_their_words(self):
        self.browser.open(self.fleet)
        spill = f"[...{JOBS}.tHead.rows[0].cells].findLast(head => head.textContent == 'Disk spill')"
        shown = (f"[...{JOBS}.tBodies].filter(body => body.offsetHeight)"
                 f".map(body => body.rows[0].cells[{spill}.cellIndex].textContent)")
        for descending in True, False:
            self.browser.value(f"{spill}.firstChild.click()")
            cells = [text.partition(" ") for text in self.browser.value(shown)]
            sizes = [float(number) * {"": 0, "MiB": 1, "GiB": 1024}[unit] for number, _, unit in cells]
            self.assertEqual(sizes, sorted(sizes, reverse=descending))
            self.assertTrue(min(sizes) == 0 and max(sizes) > 1024)
        self.browser.value(f"{JOBS}.parentNode.previousSibling.querySelector('input').focus()")
        self.browser.call("Input.insertText", text="JOB99")
        self.assertEqual(len(self.browser.value(shown)), 11)  # 99, and 990 to 999
        self.assertEqual(self.browser.errors(), [])

    def test_a_job_opens_without_scripts(self):
        self.browser.open(self.fleet, scripts=False)
        self.assertIsNone(self.browser.value("document.querySelector('input')"))
        self.assertNotIn("/jobs/1000.json", self.browser.value(f"{JOBS}.innerText"))
        self.browser.value(f"[...{JOBS}.querySelectorAll('summary')].find(job => job.innerText == 'job1000x').click()")
        self.assertIn("/jobs/1000.json", self.browser.value(f"{JOBS}.innerText"))


if __name__ == "__main__":
    SPILLWAY, PICTURES = (*sys.argv[1:], None)[:2]
    CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not CHROMIUM:
        print("skipped: chromium is not on PATH")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
