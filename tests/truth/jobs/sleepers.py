"""Jobs of a minute or more that each leave capacity idle in another way. Their tasks sleep, so two cores will do."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from jobs.vocabulary import NO_AQE, Conf, Job, drain, partitions, shape

Step = tuple[Any, ...]  # a function and its arguments
DYNAMIC = {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.maxExecutors": "4"}


def asleep(rows: DataFrame, seconds: str) -> DataFrame:
    """Each row takes `seconds`, an expression over its id."""
    millis = f"cast(id * 0 + 1000 * ({seconds}) AS long)"
    return rows.selectExpr("id", f"java_method('java.lang.Thread', 'sleep', {millis}) AS slept")


def tasks(spark: SparkSession, count: int, seconds: float | str) -> None:
    drain(asleep(spark.range(0, count, 1, count), str(seconds)))


def shuffle(spark: SparkSession, count: int, seconds: float) -> None:
    """Two stages of `count` tasks, with a hundred rows in each task."""
    mapped = asleep(spark.range(0, 100 * count, 1, count), str(seconds / 100)).where("slept IS NOT NULL")
    drain(asleep(mapped.repartition(count, "id"), str(seconds / 100)))


def on_driver(spark: SparkSession, seconds: float) -> None:
    time.sleep(seconds)


def take_steps(steps: tuple[Step, ...], spark: SparkSession, scale: float, scratch: Path) -> None:
    for step, *arguments in steps:
        step(spark, *arguments)


def sleeper(executors: int, cores: int, heap: str, *steps: Step, conf: Conf | None = None) -> Job:
    # Spark's own default: a job starts with its first executor.
    common = {"spark.scheduler.minRegisteredResourcesRatio": "0"} | NO_AQE | partitions(8)
    return Job("4.1", partial(take_steps, steps), common, {"roomy": shape(heap, cores, executors, conf=conf)})


JOBS = {
    "long-tail": sleeper(4, 2, "1g", (tasks, 16, 8), (tasks, 1, 60)),
    "driver-gap": sleeper(3, 2, "1g", (tasks, 12, 8), (on_driver, 55), (tasks, 2, 10)),
    "narrow-middle": sleeper(3, 4, "2g", (tasks, 24, 6), (tasks, 2, 55), (tasks, 4, 10)),
    "slow-release": sleeper(4, 2, "1g", (tasks, 16, 8), (tasks, 2, 60), conf=DYNAMIC),
    "spare-slots": sleeper(4, 3, "1g", (tasks, 6, 25), (tasks, 5, 25), (tasks, 6, 20)),
    "large-heap": sleeper(2, 2, "6g", (tasks, 28, 10)),
    "straggler": sleeper(3, 2, "2g", (tasks, 12, "IF(id = 0, 70, 10)")),
    "ragged-waves": sleeper(4, 2, "1g", (tasks, 9, 18), (tasks, 10, 18)),
    "two-stages": sleeper(2, 4, "4g", (shuffle, 16, 18)),
    "short-tasks": sleeper(3, 1, "3g", (tasks, 140, 1.5)),
}
