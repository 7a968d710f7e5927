"""Jobs whose spill turns on how their values repeat, which a log shows only indirectly."""

from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.pipelines import pick, text
from jobs.vocabulary import NO_BROADCAST, Job, drain, events, fraction, partitions, save, shape, table


def status_sort(spark: SparkSession, scale: float, scratch: Path) -> None:
    """Only 6 x 50 x 200 rows differ, so sorted runs compress to almost nothing."""
    rows = table(spark, 3e6 * scale, 4, f"concat('status-', {pick(6, 1)}) AS status",
                 f"concat('country-', {pick(50, 2)}) AS country", f"cast({pick(200, 3)} AS int) AS day")
    drain(rows.repartition("day").sortWithinPartitions("status", "country", "day"))


def distinct_days(spark: SparkSession, scale: float, scratch: Path) -> None:
    """A count of distinct values is two aggregations in a row, and the first one spills."""
    visits = table(spark, 3e6 * scale, 4, f"{pick(6e5 * scale, 1)} AS visitor", f"{pick(900, 2)} AS day")
    drain(visits.groupBy("visitor").agg(F.count_distinct("day")))


def null_customers(spark: SparkSession, scale: float, scratch: Path) -> None:
    """Three rows in ten have no key, and adaptive execution merges the other partitions."""
    orders = events(spark, 2e6 * scale, 4, 64).withColumn("k", F.expr(f"IF(u < 0.3, NULL, {pick(2e5, 7)})"))
    drain(orders.join(table(spark, 2e5, 2, "id AS k", "md5(string(id)) AS name"), "k", "left"))


def write_catalogs(spark: SparkSession, scratch: Path) -> None:
    for size in (1, 2):
        notes = (f"{text(10, 20, seed)} AS note{seed}" for seed in range(7))
        save(table(spark, 1e5 * size, 1, "id AS product", f"concat('brand-', {pick(30, 9)}) AS brand", *notes),
             scratch / f"catalog-{size}")


def grown_catalog(spark: SparkSession, scale: float, scratch: Path) -> None:
    """The catalog's files are small enough to broadcast, though its rows are not. At twice the size neither is."""
    sales = table(spark, 2e6 * scale, 4, f"{pick(1e5 * scale, 1)} AS product", f"{pick(9, 2)} AS units")
    catalog = spark.read.parquet(str(scratch / f"catalog-{round(scale)}"))
    drain(sales.join(catalog, "product").groupBy("brand").agg(F.sum("units")))


def rdd_distinct(spark: SparkSession, scale: float, scratch: Path) -> None:
    """A map that spills writes a key again in each run, so its spill is more than it would ever hold."""
    keys = table(spark, 3e6 * scale, 2, f"hex(xxhash64({pick(4e5 * scale, 1)})) AS k")
    strings = getattr(keys._jdf, "as")(spark._jvm.org.apache.spark.sql.Encoders.STRING())
    strings.javaRDD().distinct(2).count()


JOBS = {
    "status-sort": Job("3.5", status_sort, partitions(2) | fraction(0.3), {
        "roomy": shape("3g", 2), "tight": shape("560m", 2), "640m-1c": shape("640m", 1)}),
    "distinct-days": Job("4.1", distinct_days, partitions(2) | fraction(0.3), {
        "roomy": shape("3g", 2), "tight": shape("560m", 2), "700m-2c-more": shape("700m", 2, scale=1.5)}),
    "null-customers": Job("3.5", null_customers, partitions(4) | NO_BROADCAST | fraction(0.3), {
        "roomy": shape("3g", 2), "tight": shape("560m", 2), "760m-4c": shape("760m", 4)}),
    "grown-catalog": Job("4.1", grown_catalog, {"spark.sql.autoBroadcastJoinThreshold": "3m"} | fraction(0.3), {
        "roomy": shape("3g", 2), "600m-2c-double": shape("600m", 2, scale=2)}, write_catalogs),
    "rdd-distinct": Job("3.5", rdd_distinct, fraction(0.1), {
        "roomy": shape("3g", 2), "tight": shape("560m", 2), "900m-2c": shape("900m", 2),
        "1400m-2c": shape("1400m", 2)}),
}
