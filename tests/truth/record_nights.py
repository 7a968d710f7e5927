#!/usr/bin/env python3
"""Record applications that share a standalone cluster: a log of each alone, and when each finished in each night.

    record_nights.py NAME...      # applications or nights; see the tables below

Tasks sleep, so that a small machine can stand for workers of four cores. It must be idle, or the time that a JVM takes
to start differs from run to run by more than the waits that are measured.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cluster import MASTER, MASTER_START_S, SPARK_HOME, daemon, driver_process, open_session
from scrub import neutral_log

HERE = Path(__file__).resolve().parent
WORKER_CORES = 4
WORKER_MEMORY = "4g"
WORKERS_START_S = 10


@dataclass(frozen=True)
class Application:
    memory: str
    cores: int
    executors: int
    stages: list[tuple[int, int]]  # tasks, and the seconds that each sleeps
    idle_timeout: str | None = None  # turns dynamic allocation on


APPLICATIONS = {
    "ingest": Application("1g", 2, 4, [(24, 10), (2, 20)]),
    "ledger": Application("3g", 2, 2, [(16, 10)]),
    "scores": Application("1g", 4, 2, [(24, 10)]),
    "export": Application("1g", 1, 2, [(6, 12)]),
    "load": Application("1g", 2, 3, [(18, 8), (2, 20)]),
    "wide": Application("3g", 1, 2, [(6, 12)]),
    "big": Application("2g", 2, 2, [(12, 8)]),
    "whole": Application("1g", 4, 2, [(24, 8)]),
    "elastic": Application("1g", 2, 4, [(16, 8), (1, 30), (8, 8)], "5s"),
    "tail": Application("2g", 1, 4, [(8, 8), (1, 35)], "10s"),
}

# The workers, and for each application the second at which it is submitted or the application that it follows.
NIGHTS: dict[str, tuple[int, dict[str, int | str]]] = {
    "two-workers": (2, {"ingest": 0, "ledger": 15, "export": 30, "scores": "ingest"}),
    "short-of-cores": (2, {"load": 0, "whole": 14, "big": 28}),
    "short-of-memory": (2, {"wide": 0, "big": 14, "load": 28}),
    "one-worker": (1, {"big": 0, "wide": 14, "whole": 28}),
    "dynamic": (2, {"elastic": 0, "whole": 22, "big": 36}),
    "dynamic-memory": (2, {"tail": 0, "wide": 22, "elastic": 36}),
    "chains": (3, {"load": 0, "elastic": 14, "tail": 28, "wide": "load", "whole": "elastic"}),
}


def run_application(name: str, scratch: Path) -> str:
    application = APPLICATIONS[name]
    conf = {"spark.executor.memory": application.memory, "spark.executor.cores": str(application.cores),
            "spark.executor.instances": str(application.executors), "spark.scheduler.minRegisteredResourcesRatio": "0"}
    if application.idle_timeout:
        conf |= {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.shuffleTracking.enabled": "true",
                 "spark.dynamicAllocation.executorIdleTimeout": application.idle_timeout,
                 "spark.cores.max": str(application.cores * application.executors), "spark.executor.instances": "1"}
    with open_session(name, conf, scratch) as spark:
        app_id = spark.sparkContext.applicationId
        for tasks, seconds in application.stages:
            rows = spark.range(0, tasks, 1, tasks)
            sleeping = rows.selectExpr(f"java_method('java.lang.Thread', 'sleep', id * 0 + {seconds * 1000}L)")
            sleeping.write.format("noop").mode("overwrite").save()
    return (scratch / "events" / app_id).read_text()


def submit(name: str, scratch: Path) -> str:
    with driver_process("1g") as driver:
        return driver.submit(run_application, name, scratch).result()


@contextmanager
def workers(count: int) -> Iterator[Path]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "events").mkdir()
        os.environ.update(SPARK_HOME=str(SPARK_HOME), SPARK_LOCAL_IP="127.0.0.1",
                          SPARK_LOCAL_DIRS=str(scratch / "local"), JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1")
        stack.enter_context(daemon("org.apache.spark.deploy.master.Master"))
        time.sleep(MASTER_START_S)
        for number in range(count):
            stack.enter_context(daemon("org.apache.spark.deploy.worker.Worker", "-c", str(WORKER_CORES),
                                       "-m", WORKER_MEMORY, "-d", str(scratch / f"worker-{number}"), MASTER))
        time.sleep(WORKERS_START_S)
        yield scratch


def record_alone(name: str) -> None:
    with workers(2) as scratch:
        names = {SPARK_HOME: "/opt/spark", Path(sys.prefix): "/opt/python", scratch: "/scratch", HERE: "/jobs"}
        log = neutral_log(submit(name, scratch), names)
    target = HERE / "nights" / "alone" / f"{name}.zstd"
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["zstd", "-q", "-f", "-19", "-o", target], check=True, input=log.encode())


def seconds_of(event: str, log: str) -> float:
    events = map(json.loads, log.splitlines())
    return next(float(each["Timestamp"]) for each in events if each["Event"] == event) / 1000


def record_night(night: str) -> None:
    count, starts = NIGHTS[night]
    logs: dict[str, Future[str]] = {}

    def submit_when_due(name: str, start: int | str) -> str:
        if isinstance(start, str):
            logs[start].result()
        else:
            time.sleep(start)
        return submit(name, scratch)

    with workers(count) as scratch, ThreadPoolExecutor(len(starts)) as pool:
        for name, start in starts.items():
            logs[name] = pool.submit(submit_when_due, name, start)
    began = {name: seconds_of("SparkListenerApplicationStart", log.result()) for name, log in logs.items()}
    first = min(began.values())
    rows = ["job,start,after"]
    for name, start in starts.items():
        clock = time.strftime("%H:%M:%S", time.gmtime(round(began[name] - first)))
        rows.append(f"{name},,{start}" if isinstance(start, str) else f"{name},{clock},")
    ended = {name: round(seconds_of("SparkListenerApplicationEnd", log.result()) - first, 1)
             for name, log in logs.items()}
    folder = HERE / "nights" / night
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "calendar.csv").write_text("\n".join(rows) + "\n")
    real = {"nodes": count, "cores": WORKER_CORES, "memory": WORKER_MEMORY, "finish_seconds": ended}
    (folder / "real.json").write_text(json.dumps(real) + "\n")


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        (record_night if wanted in NIGHTS else record_alone)(wanted)
