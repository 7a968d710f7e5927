#!/usr/bin/env python3
"""Run jobs on real Spark, once per executor shape, and keep the event logs.

Run it with a Python that has pyspark; Java 17 and zstd must be on the path. Only the jobs written for that
Spark version run, and a run whose log exists is skipped.
"""

import argparse
from pathlib import Path

from cluster import is_installed, standalone_cluster
from jobs import (
    edges,
    hazards,
    holders,
    lakehouse,
    large_pipelines,
    operators,
    pipelines,
    plans,
    processes,
    queries,
    repeats,
    report_pipelines,
    reports,
    reshaping,
    table_pipelines,
    timed,
    tpc,
)

SUITES = {"runs": (operators.JOBS | queries.JOBS | pipelines.JOBS | reshaping.JOBS | reports.JOBS | plans.JOBS
                   | repeats.JOBS),
          "edges": edges.JOBS | hazards.JOBS, "timed": timed.JOBS, "processes": processes.JOBS,
          "tpc": tpc.JOBS, "kinds": holders.JOBS,
          "pipelines": table_pipelines.JOBS | large_pipelines.JOBS | report_pipelines.JOBS,
          "growth": tpc.GROWTH, "lakehouse": lakehouse.JOBS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="default: every job of the suite")
    parser.add_argument("--suite", choices=SUITES, default="runs")
    parser.add_argument("--out", type=Path, help="default: the suite's folder beside this script")
    args = parser.parse_args()
    suite, out = SUITES[args.suite], args.out or Path(__file__).parent / args.suite
    if unknown := set(args.jobs) - set(suite):
        parser.error(f"no job {', '.join(sorted(unknown))}; the suite has {', '.join(suite)}")

    with standalone_cluster() as cluster:
        for name in args.jobs or suite:
            job = suite[name]
            missing = [label for label in job.shapes if not (out / name / f"{label}.zstd").exists()]
            if not missing or not is_installed(job):
                continue
            cluster.prepare(job)
            for label in missing:
                recording = cluster.run(name, job, job.shapes[label])
                recording.save(out / name / f"{label}.zstd")
                print(f"{name} {label}: {recording}", flush=True)


if __name__ == "__main__":
    main()
