"""Runs the examples of a page in order, in a temporary folder that looks like a reader's clone."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from page import Example, Page

SAMPLE_LOG = "scenarios/orders.zstd"

# The names by which the manual means a reader's own files, and what takes their place.
STAND_INS = {
    "app.zstd": SAMPLE_LOG,
    "application_1700000000000_0001.zstd": SAMPLE_LOG,
    "eventlog_v2_local-1700000000000/events_1_local-1700000000000.zstd": SAMPLE_LOG,
    "logs/app.zstd": SAMPLE_LOG,
    "monday.zstd": SAMPLE_LOG,
    "tuesday.zstd": "tests/truth/runs/orders-report/1g-2c.zstd",
    "failed-app.zstd": "tests/truth/thresholds/hot-join-key/first-failure.zstd",
    "job.json": "scenarios/python_workers.json",
    "policy.json": "scenarios/policies/sound.json",
    "present.json": "scenarios/policies/sound.json",
    "proposed.json": "scenarios/policies/harmful.json",
    "baseline.json": "tests/policy/frozen/baseline1.json",
    "plan.json": "tests/manual/frozen/plan.json",  # as release 0.2.0 printed it
}

# The only examples that are not run: those that need a server or Hadoop, and the synopsis.
NOT_RUN = re.compile(r"://|^hdfs |^spillway COMMAND ")

SIMULATING = {"run", "compare", "recommend", "headroom", "diagnose", "check", "plan", "capacity", "verify"}


@dataclass
class Outcome:
    example: Example
    process: subprocess.CompletedProcess[str]


def allowed_exit_codes(example: Example) -> set[int]:
    """As a comment `# exits with N` says. Without one, only `check` may find a fault."""
    if stated := re.search(r"# exits with (\d)", example.line):
        return {int(stated[1])}
    return {0, 1} if example.arguments[0] == "check" and not example.shown else {0}


def quickened(example: Example) -> list[str]:
    """One trial shows that an example works. One whose output is on the page runs as it is written."""
    if example.shown or example.arguments[0] not in SIMULATING or "--trials" in example.arguments:
        return example.arguments
    return [*example.arguments, "--trials", "1"]


def furnish(folder: Path, page: Page) -> None:
    shutil.copytree("scenarios", folder / "scenarios")
    (folder / "tests").symlink_to(Path("tests").resolve())
    for name, source in STAND_INS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, folder / name)
    (folder / "tuner.py").write_text(page.code("python"))


def run_examples(program: Path, page: Page) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        furnish(Path(folder), page)
        return [
            Outcome(example, subprocess.run([program, *quickened(example)], cwd=folder, stdin=subprocess.DEVNULL,
                                            capture_output=True, encoding="utf-8", check=False))
            for example in page.examples()
            if not NOT_RUN.search(example.line)
        ]
