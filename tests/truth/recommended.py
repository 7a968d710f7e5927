#!/usr/bin/env python3
"""Hold what `spillway recommend` promises by default against real Spark.

    recommended.py                          print each promise beside its runs; needs no Spark
    recommended.py --record SPILLWAY JOB    first run the job once more, with Spark 4.1's Python

A job's first run on its `roomy` shape gives the log that is asked about. The answer and that shape then run in turn.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import median
from typing import Any

from event_log import application_seconds, events_of, print_table

FOLDER = Path(__file__).parent / "recommended"
GIB_PER_UNIT = 9
DRIVER_UNITS = 1 + 2 / GIB_PER_UNIT
Record = dict[str, Any]


def promise_from(spillway: str, log: Path) -> Record:
    answer = json.loads(subprocess.run([spillway, "recommend", log, "--json"], check=True, capture_output=True).stdout)
    return {"conf": answer["best"]["conf"], "flags": answer["best"]["submit_flags"], "saving": answer["saving"],
            "slowdown": answer["slowdown"]}


def unit_seconds(log: str, heap: str) -> float:
    """An executor is paid for from its launch, which precedes its arrival by as long as the first one's did."""
    start, end = (events_of(log, f"Application{edge}")[0]["Timestamp"] for edge in ("Start", "End"))
    added = events_of(log, "ExecutorAdded")
    removed = {event["Executor ID"]: event["Timestamp"] for event in events_of(log, "ExecutorRemoved")}
    launching = added[0]["Timestamp"] - start
    gib = int(heap[:-1]) / (1024 if heap.endswith("m") else 1)
    executors = sum((removed.get(event["Executor ID"], end) - event["Timestamp"] + launching)
                    * (event["Executor Info"]["Total Cores"] + gib / GIB_PER_UNIT) for event in added)
    return round(float(executors + (end - start) * DRIVER_UNITS) / 1000, 1)


def run_once_more(spillway: str, name: str) -> None:
    from cluster import standalone_cluster
    from jobs import sleepers, tpc
    from jobs.vocabulary import Job, Shape
    from record import SUITES

    job = (SUITES["runs"] | sleepers.JOBS).get(name) or Job("4.1", tpc.Query(name, 1), {}, tpc.SOURCES)
    path, log = FOLDER / name / "runs.json", FOLDER / name / "today.zstd"
    record = json.loads(path.read_text()) if path.exists() else {"today": [], "best": [], "errors": []}
    side = "today" if len(record["today"]) == len(record["best"]) else "best"
    if side == "best" and not record["best"]:
        record |= promise_from(spillway, log)
    conf = job.shapes["roomy"].conf | (record["conf"] if side == "best" else {})
    with standalone_cluster() as cluster:
        cluster.prepare(job)
        recording = cluster.run(name, job, Shape(conf))
    if not record["today"]:
        recording.save(log)
    record[side].append({"seconds": application_seconds(recording.log),
                         "unit_seconds": unit_seconds(recording.log, conf["spark.executor.memory"])})
    record["errors"] += [recording.error] if recording.error else []
    path.write_text(json.dumps(record) + "\n")
    print(f"{name} {side}: {recording}", flush=True)


def row(name: str, record: Record) -> list[str]:
    def change(figure: str) -> float:
        return float(median(run[figure] for run in record["best"]) / median(run[figure] for run in record["today"]) - 1)
    return [name, f"`{' '.join(record['flags'])}`" if record["flags"] else "none",
            f"{median(run['seconds'] for run in record['today']):.1f}", f"{record['slowdown']:+.0%}",
            "failed" if record["errors"] else f"{change('seconds'):+.0%}",
            f"{record['saving']:.0%}", f"{-change('unit_seconds'):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--record", nargs=2, metavar=("SPILLWAY", "JOB"))
    args = parser.parse_args()
    if args.record:
        run_once_more(*args.record)
    records = {path.parent.name: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*/runs.json"))}
    print_table(["Job", "Change", "Today, s", "Time promised", "Real", "Saving promised", "Real"],
                [row(name, record) for name, record in records.items() if record["best"]])


if __name__ == "__main__":
    main()
