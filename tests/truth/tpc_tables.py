#!/usr/bin/env python3
"""Generate the tables and query texts that jobs/tpc.py reads.

Run it with a Python that has duckdb 0.10.2, the last version with its generators built in.
"""

import argparse
from pathlib import Path

import duckdb

GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
TABLE_SETS = (("tpch", 0.2), ("tpch", 0.5), ("tpch", 1), ("tpch", 2), ("tpcds", 2))
ALSO_AS_CSV = ("customer", "orders", "part", "partsupp", "supplier")
ROWS_PER_ROW_GROUP = 250_000


def write_suite(suite: str, factor: float, out: Path) -> None:
    tables = out / f"{suite}-{factor}"
    tables.mkdir(parents=True, exist_ok=True)
    with duckdb.connect(config={"threads": 1}) as database:
        database.sql(f"CALL {GENERATORS[suite]}(sf={factor})")
        for (name,) in database.sql("SHOW TABLES").fetchall():
            stem = str(tables / name).replace("'", "''")
            database.sql(f"COPY {name} TO '{stem}.parquet' (FORMAT PARQUET, ROW_GROUP_SIZE {ROWS_PER_ROW_GROUP})")
            if name in ALSO_AS_CSV:
                database.sql(f"COPY {name} TO '{stem}.csv' (HEADER)")
        queries = database.sql(f"SELECT query_nr, query FROM {suite}_queries() WHERE query_nr % 2 = 0").fetchall()
    for number, text in queries:
        # Spark quotes names with backticks.
        (out / f"{suite}-q{number}.sql").write_text(text.replace('"', "`").strip().removesuffix(";"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to name in TPC_DIR")
    folder = parser.parse_args().out
    for each in TABLE_SETS:
        write_suite(*each, folder)
