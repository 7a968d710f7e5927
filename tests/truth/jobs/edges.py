"""Jobs that hold something which cannot spill, run on shapes close to where their `roomy` logs were said to fail."""

from functools import partial
from pathlib import Path

from pyspark import StorageLevel
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs import holders
from jobs.vocabulary import NO_AQE, NO_BROADCAST, PROCESS_METRICS, Job, drain, events, hashes, partitions, shape, table


def outer_hash_join(spark: SparkSession, scale: float, scratch: Path) -> None:
    """The left side is built, with three rows for each key of two columns."""
    keys = ("cast(k % 97 AS int) AS region", "concat('customer-', k) AS customer")
    build = events(spark, 1.5e6 * scale, 3, 64).withColumn("k", F.expr("id DIV 3")).selectExpr(*keys, "h", "note")
    probe = table(spark, 4e5 * scale, 2, "id * 2 AS k").selectExpr(*keys)
    drain(build.hint("shuffle_hash").join(probe, ["region", "customer"], "full"))


def hot_set(spark: SparkSession, scale: float, scratch: Path) -> None:
    """One of 5,000 keys has three fifths of the rows, and each value comes twice."""
    rows = table(spark, 3e6 * scale, 6, "IF(pmod(xxhash64(id DIV 2), 5) < 3, -1, pmod(xxhash64(id DIV 2), 5000)) AS k",
                 "sha2(string(id DIV 2), 256) AS visitor")
    drain(rows.groupBy("k").agg(F.collect_set("visitor")))


def hot_structs(spark: SparkSession, scale: float, scratch: Path) -> None:
    rows = events(spark, 3e6 * scale, 10, 24).withColumn("k", F.expr("IF(u < 0.7, 'none', string(pmod(h, 40)))"))
    drain(rows.groupBy("k").agg(F.collect_list(F.struct("id", "u", "note")), F.count("*")))


def hot_numbers(spark: SparkSession, scale: float, scratch: Path) -> None:
    rows = table(spark, 1.2e7 * scale, 12, "IF(id % 4 > 0, 0, id % 1000) AS k", "xxhash64(id) AS v")
    drain(rows.groupBy("k").agg(F.collect_list("v")))


def long_broadcast(spark: SparkSession, scale: float, scratch: Path) -> None:
    lookup = events(spark, 1.5e6 * scale, 4, 160).selectExpr("id * 7 AS k", "note AS label")
    drain(table(spark, 1e6, 4, "id * 3 AS k").join(F.broadcast(lookup), "k"))


def to_pandas(spark: SparkSession, scale: float, scratch: Path) -> None:
    events(spark, 1e6 * scale, 8, 100).toPandas()


def skewed_groups(spark: SparkSession, scale: float, scratch: Path) -> None:
    rows = events(spark, 8e5 * scale, 4, 200).withColumn("k", F.expr("IF(u < 0.4, 7L, pmod(h, 50))"))
    drain(rows.groupBy("k").applyInPandas(lambda group: group.sort_values("h"), rows.schema))


def serialized_cache(spark: SparkSession, scale: float, scratch: Path) -> None:
    """PySpark's MEMORY_AND_DISK keeps blocks serialized."""
    table(spark, 1.3e7 * scale, 26, *hashes(10)).persist(StorageLevel.MEMORY_AND_DISK).count()


NO_RETRY = {"spark.task.maxFailures": "1"}
ARROW = {"spark.sql.execution.arrow.pyspark.enabled": "true"}

JOBS = {
    "outer-hash-join": Job("3.5", outer_hash_join, NO_RETRY | NO_BROADCAST | NO_AQE | partitions(2), {
        "roomy": shape("3g", 2), "780m-2c": shape("780m", 2), "880m-2c": shape("880m", 2)}),
    "hot-set": Job("4.1", hot_set, NO_RETRY | partitions(6), {
        "roomy": shape("3g", 2), "560m-2c": shape("560m", 2), "660m-2c": shape("660m", 2),
        "760m-2c": shape("760m", 2)}),
    "hot-structs": Job("4.1", hot_structs, NO_RETRY | partitions(6), {
        "roomy": shape("4g", 2), "700m-2c": shape("700m", 2), "900m-2c": shape("900m", 2),
        "520m-2c": shape("520m", 2), "600m-2c": shape("600m", 2)}),
    "hot-numbers": Job("3.5", hot_numbers, NO_RETRY | partitions(6), {
        "roomy": shape("3g", 2), "800m-2c": shape("800m", 2), "1024m-2c": shape("1024m", 2),
        "580m-2c": shape("580m", 2), "690m-2c": shape("690m", 2)}),
    "long-broadcast": Job("4.1", long_broadcast, NO_RETRY, {
        "roomy": shape("3g", 2), "520m-2c": shape("520m", 2)}),
    "to-pandas": Job("4.1", to_pandas, NO_RETRY | ARROW, {
        "roomy": shape("1g", 2)}),
    "arrow-results": Job("4.1", partial(holders.to_pandas, 4), NO_RETRY, {
        "roomy": shape("1g", 2, conf={"spark.driver.memory": "2g"}),
        "arrow": shape("1g", 2, conf=ARROW | {"spark.driver.memory": "670m"})}),
    "skewed-groups": Job("4.1", skewed_groups, NO_RETRY | PROCESS_METRICS | partitions(4), {
        "roomy": shape("2g", 2)}),
    "serialized-cache": Job("4.1", serialized_cache, NO_RETRY, {
        "roomy": shape("4g", 2), "1600m-2c": shape("1600m", 2)}),
}
