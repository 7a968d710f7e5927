"""Even-numbered queries of TPC-H and TPC-DS. TPC_DIR names the folder that tpc_tables.py filled."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from .vocabulary import NO_AQE, Job, Shape, drain, fraction, partitions, shape

SCALE_FACTORS = {"tpch": 1, "tpcds": 2}


def linked_tables(name: str, scratch: Path) -> Path:
    """Reading through the scratch folder keeps this machine's paths out of the log."""
    link = scratch / name
    if not link.exists():
        link.symlink_to(Path(os.environ["TPC_DIR"]) / name)
    return link


@dataclass(frozen=True)
class Query:
    name: str
    factor: float
    csv: bool = False

    def __call__(self, spark: SparkSession, scale: float, scratch: Path) -> None:
        text = (Path(os.environ["TPC_DIR"]) / f"{self.name}.sql").read_text()
        tables = linked_tables(f"{self.name.split('-')[0]}-{self.factor * scale:g}", scratch)
        for name in sorted(set(re.findall(r"\w+", text.lower())) & {file.stem for file in tables.iterdir()}):
            table = spark.read.parquet(str(tables / f"{name}.parquet"))
            if self.csv:
                table = spark.read.schema(table.schema).csv(str(tables / f"{name}.csv"), header=True)
            table.createOrReplaceTempView(name)
        drain(spark.sql(text))


# The tables are small, so the pool and the broadcast threshold are small too.
SOURCES = {"roomy": shape("3g", 2, conf=fraction(0.6)), "tight": shape("900m", 2, conf=fraction(0.12))}
OTHERS = {
    "4c": shape("1g", 4, conf=fraction(0.2)),
    "2x": shape("1g", 2, scale=2, conf=fraction(0.2)),
    "no-aqe": shape("700m", 1, conf=NO_AQE | partitions(4) | fraction(0.12)),
    "200-tasks": shape("600m", 2, conf=NO_AQE | partitions(200) | fraction(0.12)),
    "8g": shape("8g", 2, conf=fraction(0.02)),
    "two-executors": shape("700m", 1, executors=2, conf=fraction(0.15)),
}


def batch(broadcast_up_to: str = "2m", **queries: str) -> dict[str, Job]:
    """Each query with the label of its third shape. Some spill only if their joins are merge joins."""
    def job(name: str, other: str) -> Job:
        shapes: dict[str, Shape] = SOURCES | {other: OTHERS[other]}
        return Job("4.1" if name.startswith("tpch") else "3.5", Query(name, SCALE_FACTORS[name.split("-")[0]]),
                   {"spark.sql.autoBroadcastJoinThreshold": broadcast_up_to}, shapes)
    return {name.replace("_", "-"): job(name.replace("_", "-"), other) for name, other in queries.items()}


JOBS = {
    **batch(tpch_q2="2x", tpch_q4="2x", tpch_q12="8g", tpch_q16="4c", tpcds_q16="no-aqe", tpcds_q24="4c",
            tpcds_q28="two-executors", tpcds_q46="200-tasks", tpcds_q80="no-aqe"),
    **batch(tpch_q8="2x", tpcds_q6="4c", tpcds_q18="no-aqe", tpcds_q34="8g", tpcds_q36="two-executors",
            tpcds_q40="200-tasks", tpcds_q74="4c", tpcds_q94="no-aqe"),
    **batch(tpch_q14="2x", tpch_q22="two-executors", tpcds_q10="4c", tpcds_q54="no-aqe", tpcds_q64="4c",
            tpcds_q68="8g", tpcds_q82="no-aqe", tpcds_q84="two-executors"),
    **batch(tpcds_q2="no-aqe", tpcds_q14="4c", tpcds_q30="no-aqe", tpcds_q56="two-executors", tpcds_q70="no-aqe",
            tpcds_q72="4c", tpcds_q76="no-aqe", tpcds_q98="200-tasks"),
    **batch("-1", tpcds_q8="no-aqe", tpcds_q20="4c", tpcds_q26="two-executors", tpcds_q32="no-aqe", tpcds_q42="8g",
            tpcds_q44="4c", tpcds_q48="no-aqe", tpcds_q58="two-executors", tpcds_q60="4c", tpcds_q66="no-aqe",
            tpcds_q86="200-tasks", tpcds_q96="4c"),
}

TENFOLD = {"roomy": shape("3g", 2), "10x": shape("520m", 2, scale=10)}
GROWTH = {f"tpch-q{number}-{'csv' if csv else 'parquet'}": Job("4.1", Query(f"tpch-q{number}", 0.2, csv), {}, TENFOLD)
          for number, csv in ((4, False), (10, False), (16, True), (22, True))}
