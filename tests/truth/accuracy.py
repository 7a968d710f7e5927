#!/usr/bin/env python3
"""Run `spillway verify` on each set of recordings, and fail if a figure is worse than docs/accuracy.csv says.

    accuracy.py SPILLWAY            check
    accuracy.py SPILLWAY --update   rewrite that file, its plot, and the tables in docs/accuracy.md and README.md
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

from event_log import read_summary, read_text
from plot import scatter

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
DATA = ROOT / "docs" / "accuracy.csv"
SETS = {"tpc": "TPC-H and TPC-DS queries", "pipelines": "Pipelines over TPC-H's tables",
        "growth": "TPC-H at ten times the data", "runs": "Generated jobs"}
SHARES = ("memory_error", "disk_error", "out_of_range", "range_width", "wrong_side", "hedged")
COUNTS = ("wrong_safe", "retries_missed", "false_alarms")
TARGETS = {"memory_error": 0.10, "disk_error": 0.20, "out_of_range": 0.15, "range_width": 0.35, "wrong_side": 0.05,
           "hedged": 0.10, "wrong_safe": 0, "false_alarms": 0}  # of the generated jobs
PYTHON_TARGET = 0.25
# Another maths library may tip a trial that lies on a cliff. That moves an error a little, and a share by one run.
SLACK = 0.01


def ask(spillway: str, *words: object) -> Any:
    command = [spillway, *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def misread(result: Any) -> list[str]:
    """Holds what `verify` makes of each log against what the recorder saw."""
    faults = [f"{run['input']} is left out: {run['reason']}" for run in result["left_out"] if run["kind"] != "first"]
    for run in result["runs"]:
        predicted, observed = run["predicted"], run["observed"]
        if (observed["outcome"] == "failed") != bool(read_summary(Path(run["input"]))["error"]):
            faults.append(f"{run['input']} is read as {observed['outcome']}")
        elif observed["outcome"] == "failed" and predicted["failure"] not in [None, *observed["failures"]]:
            faults.append(f"{run['input']} failed of {observed['failures'][0]}, not of {predicted['failure']}")
    return faults


def python_error(spillway: str) -> float:
    """The mean miss of the Python workers' peak, which `verify` does not compare."""
    source = HERE / "runs" / "pandas-udf" / "roomy.zstd"
    misses = []
    for log in set(source.parent.glob("*.zstd")) - {source}:
        facts = read_summary(log)
        peak = max(map(int, re.findall(r'"ProcessTreePythonRSSMemory":(\d+)', read_text(log))), default=0)
        if peak and not facts["error"]:
            conf = facts["conf"] | {"spark.cores.max": facts["conf"]["spark.executor.cores"]}
            result = ask(spillway, "run", source, "--scale", facts["scale"], *(f"--conf={k}={conf[k]}" for k in conf))
            misses.append(abs(result["peaks"]["python"]["bytes"] / peak - 1))
    return fmean(misses)


def regressions(name: str, summary: Any) -> list[str]:
    with DATA.open() as file:
        row = next((row for row in csv.DictReader(file) if (row["set"], row["job"]) == (name, "all")), None)
    if row is None:
        return [f"{name} is not in {DATA.name}"]
    limits = {key: float(row[key]) for key in COUNTS}
    limits |= {key: float(row[key] or 0) + (SLACK if key.endswith("_error") else max(SLACK, 2 / summary["runs"]))
               for key in SHARES}
    if name == "runs":
        limits |= {key: min(limits[key], most) for key, most in TARGETS.items()}
    return [f"{name}: {key} is {summary[key]:.3g}, above {most:.3g}"
            for key, most in limits.items() if (summary[key] or 0) > most]


def table(results: dict[str, Any], columns: list[str]) -> str:
    def cells(name: str, result: Any) -> dict[str, str]:
        summary = result["summary"]
        last = summary["same_as_last_time"]
        return {"Recordings": SETS[name], "Jobs": str(len(result["jobs"])), "Runs": str(summary["runs"]),
                "Memory error": f"{summary['memory_error']:.1%}", "Disk error": f"{summary['disk_error']:.1%}",
                "Out of range": f"{summary['out_of_range']:.0%}", "Range width": f"{summary['range_width']:.0%}",
                "Failures called safe": f"{summary['wrong_safe']} of {summary['failures']}",
                'Memory error of "the same as last time"': f"{last['memory_error']:.0%}"}

    rows = [columns, ["---"] * len(columns), *([cells(*each)[key] for key in columns] for each in results.items())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def update(results: dict[str, Any]) -> None:
    keys = ["runs", *SHARES, "failures", *COUNTS]
    with DATA.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["set", "job", *keys])
        for name, result in results.items():
            for job in [result["summary"] | {"name": "all"}, *result["jobs"]]:
                writer.writerow([name, job["name"], *("" if job[key] is None else round(job[key], 4) for key in keys)])
    runs = [run for result in results.values() for run in result["runs"] if run["observed"]["safe"]]
    DATA.with_suffix(".svg").write_text(scatter(runs))
    for page in (ROOT / "README.md", DATA.with_suffix(".md")):
        page.write_text(re.sub(r"\| (Recordings \|.*) \|\n(\|.*\n)*",
                               lambda old: table(results, old[1].split(" | ")), page.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spillway")
    parser.add_argument("--update", action="store_true")
    args = parser.parse_args()

    results = {name: ask(args.spillway, "verify", HERE / name) for name in SETS if (HERE / name).is_dir()}
    if args.update:
        update(results)
    faults = []
    for name, result in results.items():
        print(name, *(f"{key}={result['summary'][key]:.3g}" for key in (*SHARES, *COUNTS)))
        faults += misread(result) + regressions(name, result["summary"])
    if (error := python_error(args.spillway)) > PYTHON_TARGET:
        faults.append(f"the Python workers' peak is off by {error:.0%}")
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
