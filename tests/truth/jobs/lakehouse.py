"""Jobs over tables of `Lake.java`, which stands in for Iceberg, and jobs whose records are whole files."""

import subprocess
from pathlib import Path

import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from jobs.vocabulary import NO_BROADCAST, Job, drain, partitions, shape, table

ONE_TRY = {"spark.task.maxFailures": "1"}


def sales(spark: SparkSession, rows: float, tasks: int, days: int, step: int = 1) -> DataFrame:
    return table(spark, rows, tasks, f"id * {step} AS id", f"int(pmod(hash(id), {days})) AS day",
                 "xxhash64(id) AS price", "rpad(sha2(string(id), 256), 200, ' sold') AS note")


def write_tables(spark: SparkSession, scratch: Path) -> None:
    jars = Path(pyspark.__file__).parent / "jars"
    source = Path(__file__).with_name("Lake.java")
    subprocess.run(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", scratch / "classes", source], check=True)
    subprocess.run(["jar", "cf", scratch / "lake.jar", "-C", scratch / "classes", "."], check=True)
    sales(spark, 4e4, 2, 8).write.mode("ignore").parquet(str(scratch / "sales"))


def open_lake(spark: SparkSession, scratch: Path, **options: str) -> str:
    """Returns the name of a catalog with these options."""
    name = "_".join(["lake", *options.values()]).replace("-", "_")
    spark.sql(f"ADD JAR '{scratch / 'lake.jar'}'")
    spark.conf.set(f"spark.sql.catalog.{name}", "Lake")
    for key, value in {"root": str(scratch), **options}.items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    return name


def merges(spark: SparkSession, scale: float, scratch: Path) -> None:
    sales(spark, 6e3, 2, 8, step=8).createOrReplaceTempView("changes")
    for mode in ("copy-on-write", "merge-on-read"):
        name = open_lake(spark, scratch, mode=mode)
        spark.sql(f"""MERGE INTO {name}.sales t USING changes s ON t.id = s.id
                      WHEN MATCHED THEN UPDATE SET price = s.price WHEN NOT MATCHED THEN INSERT *""")


def fanout(spark: SparkSession, scale: float, scratch: Path) -> None:
    name = open_lake(spark, scratch, distribution="none")
    sales(spark, 1e5 * scale, 2, 120).writeTo(f"{name}.sales").append()


def write_exports(spark: SparkSession, scratch: Path) -> None:
    (scratch / "exports").mkdir(exist_ok=True)
    for part in range(2):
        rows = (f'{{"id":{n},"name":"item-{n * 7919 % 1000003}","tags":["a{n % 97}"]}}' for n in range(1_200_000))
        (scratch / "exports" / f"{part}.json").write_text(f"[{','.join(rows)}]")


def json_array(spark: SparkSession, scale: float, scratch: Path) -> None:
    drain(spark.read.schema("id long, name string, tags array<string>").json(str(scratch / "exports"), multiLine=True))


def whole_text(spark: SparkSession, scale: float, scratch: Path) -> None:
    drain(spark.read.text(str(scratch / "exports"), wholetext=True).repartition(2).select(F.hash("*")))


DIES = {"roomy": shape("3g", 2), "480m-2c": shape("480m", 2)}
JOBS = {"merges": Job("4.1", merges, NO_BROADCAST | partitions(4), {"roomy": shape("1g", 2)}, write_tables),
        "fanout": Job("4.1", fanout, ONE_TRY, DIES, write_tables),
        "json-array": Job("4.1", json_array, ONE_TRY, DIES, write_exports),
        "whole-text": Job("4.1", whole_text, ONE_TRY, DIES, write_exports)}
