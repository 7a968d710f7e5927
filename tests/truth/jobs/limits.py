"""Jobs that die below some size of one setting, which `find_threshold.py` searches for."""

import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType

from jobs import holders
from jobs.processes import rewriter
from jobs.vocabulary import (
    NO_AQE,
    NO_BROADCAST,
    OVERHEAD,
    PROCESS_METRICS,
    Facts,
    Job,
    Shape,
    drain,
    events,
    fraction,
    hashes,
    partitions,
    shape,
    table,
)

USER_STATE_SOURCE = Path(__file__).resolve().parents[2] / "spark/UserState.java"


@dataclass(frozen=True)
class Limit:
    """The search lies between two sizes of `setting`; the job's shape `roomy` is one that passes."""

    job: Job
    setting: str
    between_mib: tuple[int, int] | None = None

    def at(self, mib: int) -> Shape:
        return Shape(self.job.shapes["roomy"].conf | {self.setting: f"{mib}m"})


def driver_collect(spark: SparkSession, scale: float, scratch: Path) -> Facts:
    rows, columns = 2_000_000, 8
    table(spark, rows, 8, *hashes(columns))._jdf.collectAsList()
    return {"rows_collected": rows, "long_columns": columns, "row_bytes": 8 + 8 * columns}


def python_group(spark: SparkSession, scale: float, scratch: Path) -> Facts:
    rows, columns = 1_000_000, 20
    rewrite = rewriter()
    numbers = table(spark, rows, 1, *hashes(columns))
    grouped = numbers.groupBy(F.spark_partition_id().cast("byte"))
    drain(grouped.applyInPandas(lambda group: group.apply(rewrite), numbers.schema))
    return {"group_rows": rows, "long_columns": columns, "group_arrow_bytes": rows * columns * 8}


def compile_user_state(spark: SparkSession, scratch: Path) -> None:
    jars = Path(pyspark.__file__).parent / "jars/*"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", scratch / "classes", USER_STATE_SOURCE], check=True)
    subprocess.run(["jar", "cf", scratch / "user-state.jar", "-C", scratch / "classes", "."], check=True)


def user_state(spark: SparkSession, scale: float, scratch: Path) -> Facts:
    mib = 300
    spark.sql(f"ADD JAR '{scratch / 'user-state.jar'}'")
    spark.udf.registerJavaFunction("hold", "UserState", IntegerType())
    drain(events(spark, 4e5, 2, 112).withColumn("held", F.expr(f"hold({mib} + int(id DIV 1000000))")))
    return {"state_bytes_per_task": mib << 20}


def hot_join_key(spark: SparkSession, scale: float, scratch: Path) -> Facts:
    """An inner sort-merge join buffers the matches of its right side, where four rows in five have one key."""
    rows, note_bytes = 2_000_000, 200
    right = events(spark, rows, 4, note_bytes).withColumn("k", F.expr("IF(id % 5 > 0, 7L, pmod(h, 100000))"))
    drain(table(spark, 100_000, 2, "id AS k").join(right, "k"))
    return {"hot_key_rows": rows * 4 // 5, "row_bytes": 56 + note_bytes}


def spill_readers(spark: SparkSession, scale: float, scratch: Path) -> None:
    """One sort that is made to write 143 small files, and then opens them all."""
    drain(table(spark, 1.435e6, 1, "xxhash64(id) AS h").sortWithinPartitions("h"))


NO_RETRY = PROCESS_METRICS | {"spark.task.maxFailures": "1"}
EXECUTOR, DRIVER, PYTHON = "spark.executor.memory", "spark.driver.memory", "spark.executor.pyspark.memory"

LIMITS = {
    "driver-collect": Limit(Job("4.1", driver_collect, NO_RETRY, {
        "roomy": shape("1g", 2, conf={DRIVER: "3g"})}), DRIVER, (512, 1536)),
    "python-group": Limit(Job("4.1", python_group, NO_RETRY | partitions(1), {
        "roomy": shape("1g", 1)}), PYTHON, (256, 4352)),
    "user-state": Limit(Job("3.5", user_state, NO_RETRY, {
        "roomy": shape("2g", 2)}, compile_user_state), EXECUTOR, (512, 1024)),
    "hot-join-key": Limit(Job("3.5", hot_join_key, NO_RETRY | partitions(4) | NO_BROADCAST | NO_AQE, {
        "roomy": shape("3g", 2)}), EXECUTOR, (1408, 1920)),
}

# These log no more than Spark does by default.
ONE_TRY = {"spark.task.maxFailures": "1"}
ROOMY = {"roomy": shape("2g", 2)}
STREAM = ONE_TRY | partitions(4)
OPEN_WRITERS = ONE_TRY | {"spark.sql.maxConcurrentOutputFileWriters": "100"}
SMALL_FILES = ONE_TRY | {"spark.shuffle.spill.numElementsForceSpillThreshold": "10000"}
CONTAINER = ONE_TRY | {OVERHEAD: "2048m"}
ROCKSDB = {"spark.sql.streaming.stateStore.providerClass":
           "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"}

LIMITS |= {
    "top-k": Limit(Job("4.1", holders.top_k, ONE_TRY, ROOMY), EXECUTOR, (480, 1120)),
    "spill-readers": Limit(Job("3.5", spill_readers, SMALL_FILES, ROOMY), EXECUTOR, (800, 1120)),
    "anti-join": Limit(Job("4.1", holders.anti_join, ONE_TRY | partitions(4) | NO_BROADCAST | NO_AQE, ROOMY),
                       EXECUTOR, (464, 784)),
    "nested-loop": Limit(Job("3.5", holders.nested_loop, ONE_TRY, ROOMY), EXECUTOR, (520, 760)),
    "window-list": Limit(Job("3.5", holders.window_list, ONE_TRY | partitions(2), ROOMY), EXECUTOR, (880, 1360)),
    "wide-scan": Limit(Job("3.5", holders.wide_scan, ONE_TRY, {"roomy": shape("3g", 2)},
                           holders.write_documents), EXECUTOR, (1360, 2000)),
    "to-pandas": Limit(Job("4.1", partial(holders.to_pandas, 40), ONE_TRY, {
        "roomy": shape("1g", 2, conf={DRIVER: "2g"})}), DRIVER, (620, 780)),
    "parquet-writers": Limit(Job("4.1", partial(holders.open_writers, "parquet"), OPEN_WRITERS, ROOMY),
                             EXECUTOR, (520, 680)),
    "orc-writers": Limit(Job("3.5", partial(holders.open_writers, "orc"), OPEN_WRITERS, ROOMY), EXECUTOR, (640, 960)),
    "stream-aggregate": Limit(Job("4.1", partial(holders.stream, holders.latest_note, "update"), STREAM, ROOMY,
                                  partial(holders.write_arrivals, 8e5, 400)), EXECUTOR, (500, 740)),
    "stream-join": Limit(Job("3.5", partial(holders.stream, holders.joined_to_itself, "append"), STREAM, ROOMY,
                             partial(holders.write_arrivals, 3e5, 600)), EXECUTOR, (560, 800)),
    "jvm-container": Limit(Job("3.5", holders.shuffled_sort, CONTAINER | fraction(0.9), {"roomy": shape("500m", 2)}),
                           OVERHEAD),
    "off-heap-container": Limit(Job("3.5", holders.shuffled_sort, CONTAINER, {"roomy": shape("600m", 2, conf={
        "spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "400m",
        "spark.executor.extraJavaOptions": "-Xms600m -XX:+AlwaysPreTouch"})}), OVERHEAD),
    "pandas-container": Limit(Job("4.1", holders.pandas_udf, CONTAINER, {"roomy": shape("600m", 2, conf={
        "spark.sql.execution.arrow.maxRecordsPerBatch": "40000"})}), OVERHEAD),
    "rocksdb-container": Limit(Job("3.5", partial(holders.stream, holders.deduplicated, "append"),
                                   CONTAINER | partitions(4) | ROCKSDB, {"roomy": shape("600m", 2)},
                                   partial(holders.write_arrivals, 8e5, 1000)), OVERHEAD),
}
