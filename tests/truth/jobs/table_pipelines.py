"""Pipelines over TPC-H's tables, with Spark's default pool. TPC_DIR names the folder that tpc_tables.py filled."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from .tpc import linked_tables
from .vocabulary import Job, Shape, drain, shape

SCALE_FACTOR = 0.5


@dataclass(frozen=True)
class Tables:
    spark: SparkSession
    scale: float
    scratch: Path

    def __getitem__(self, name: str) -> DataFrame:
        folder = linked_tables(f"tpch-{SCALE_FACTOR * self.scale:g}", self.scratch)
        return self.spark.read.parquet(str(folder / f"{name}.parquet"))

    def lines(self, most: int = 3) -> DataFrame:
        return self["lineitem"].where(f"l_linenumber <= {most}")

    def out(self, name: str) -> str:
        return str(self.scratch / name)


def latest_order(t: Tables) -> None:
    newest = Window.partitionBy("o_custkey", "o_orderpriority").orderBy(F.desc("o_orderdate"), "o_orderkey")
    drain(t["orders"].withColumn("n", F.row_number().over(newest)).where("n % 3 = 1"))


def monthly_export(t: Tables) -> None:
    dated = t.lines(2).withColumn("year", F.year("l_shipdate"))
    dated.repartition(2, "year").write.mode("overwrite").partitionBy("year").parquet(t.out("by-year"))


def sales_cube(t: Tables) -> None:
    drain(t.lines(1).cube("l_suppkey", "l_shipmode", "l_returnflag").agg(F.sum("l_extendedprice"), F.count("*"))
          .unionByName(t.lines(1).rollup(F.col("l_partkey").alias("l_suppkey"), "l_shipmode", "l_returnflag")
                       .agg(F.sum("l_extendedprice"), F.count("*"))))


def comment_terms(t: Tables) -> None:
    terms = t["partsupp"].select("ps_suppkey", "ps_partkey", F.explode(F.split("ps_comment", " ")).alias("term"))
    drain(terms.where("ps_partkey % 3 = 0").groupBy("ps_partkey", "term").count())


def changed_orders(t: Tables) -> None:
    old = t["orders"]
    price = F.expr("if(o_orderkey % 7 = 0, o_totalprice + 1, o_totalprice)").cast("decimal(15,2)")
    new = old.withColumn("o_totalprice", price)
    drain(new.where("o_orderkey % 50 != 1").exceptAll(old))


def supplier_lists(t: Tables) -> None:
    drain(t.lines().groupBy("l_partkey").agg(F.collect_set("l_suppkey"), F.collect_list("l_comment")))


def checkpointed_totals(t: Tables) -> None:
    base = t.lines().select("l_orderkey", "l_partkey", "l_extendedprice", "l_comment").localCheckpoint()
    totals = base.groupBy("l_orderkey").agg(F.sum("l_extendedprice").alias("total"))
    drain(base.join(totals, "l_orderkey").withColumn("share", F.col("l_extendedprice") / F.col("total")))


def write_orders_as_json(spark: SparkSession, scratch: Path) -> None:
    t = Tables(spark, 1, scratch)
    t["orders"].write.mode("overwrite").json(t.out("order-feed"))


def json_feed(t: Tables) -> None:
    feed = t.spark.read.schema(t["orders"].schema).json(t.out("order-feed"))
    drain(feed.dropDuplicates(["o_custkey", "o_orderdate"]).sortWithinPartitions("o_clerk"))


def popular_parts(t: Tables) -> None:
    """A long tail: the n-th part has about 1/n of the first one's lines."""
    lines = t.lines().withColumn("part", F.expr("cast(pow(100000, l_partkey / 100000) AS bigint)"))
    drain(lines.join(t["part"].hint("merge"), F.col("part") == F.col("p_partkey")))


def running_revenue(t: Tables) -> None:
    so_far = Window.partitionBy("l_suppkey").orderBy("l_shipdate", "l_orderkey")
    drain(t.lines().select("l_suppkey", "l_shipdate", "l_orderkey", "l_shipinstruct", F.lag("l_comment").over(so_far),
                           F.sum("l_extendedprice").over(so_far)))


def order_snapshot(t: Tables) -> None:
    updates = t["orders"].where("o_orderkey % 2 = 0").select(*(F.col(c).alias(f"new_{c}") for c in t["orders"].columns))
    both = t["orders"].join(updates, F.col("o_orderkey") == F.col("new_o_orderkey"), "full")
    merged = both.select(*(F.coalesce(f"new_{c}", c).alias(c) for c in t["orders"].columns))
    merged.write.mode("overwrite").parquet(t.out("snapshot"))


def bought_together(t: Tables) -> None:
    lines = t.lines(4).select("l_orderkey", "l_partkey")
    pairs = lines.join(lines.toDF("l_orderkey", "other"), "l_orderkey").where("l_partkey < other")
    drain(pairs.groupBy("l_partkey", "other").count())


def long_measures(t: Tables) -> None:
    measures = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
    long = t.lines(1).unpivot(["l_orderkey", "l_shipdate"], measures, "measure", "value")
    drain(long.orderBy("measure", "l_shipdate"))


def customer_reach(t: Tables) -> None:
    drain(t["orders"].groupBy("o_clerk").agg(F.countDistinct("o_custkey"), F.countDistinct("o_orderdate"),
                                             F.countDistinct("o_comment")))


def write_lines_as_csv(spark: SparkSession, scratch: Path) -> None:
    t = Tables(spark, 1, scratch)
    t.lines(2).write.mode("overwrite").option("header", True).csv(t.out("line-feed"))


def sorted_csv(t: Tables) -> None:
    feed = t.spark.read.option("header", True).csv(t.out("line-feed"))
    drain(feed.repartition("l_suppkey").sortWithinPartitions("l_suppkey", "l_shipdate"))


def invoice_rows(t: Tables) -> None:
    rows = t.lines(2).join(t["orders"], F.col("l_orderkey") == F.col("o_orderkey"))
    drain(rows.join(t["customer"].hint("merge"), F.col("o_custkey") == F.col("c_custkey")))


def masked_orders(t: Tables) -> None:
    masked = t["orders"].select(F.sha2(F.concat_ws("|", "o_custkey", "o_orderdate"), 256).alias("token"),
                                F.upper("o_comment").alias("text"), "o_totalprice")
    drain(masked.orderBy("token"))


def unshipped_stock(t: Tables) -> None:
    shipped = t["lineitem"].where("l_shipmode = 'AIR' OR l_quantity > 20").select(
        F.col("l_partkey").alias("ps_partkey"), F.col("l_suppkey").alias("ps_suppkey"))
    drain(t["partsupp"].join(shipped, ["ps_partkey", "ps_suppkey"], "left_anti"))


def daily_stock(t: Tables) -> None:
    day = F.explode(F.sequence(F.lit(1), F.lit(6))).alias("day")
    days = t["partsupp"].select("ps_partkey", "ps_suppkey", "ps_availqty", day)
    drain(days.groupBy("ps_partkey", "day").agg(F.sum("ps_availqty"), F.max("ps_suppkey")).orderBy("day", "ps_partkey"))


def mode_columns(t: Tables) -> None:
    modes = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
    drain(t.lines(2).groupBy("l_partkey", "l_returnflag").pivot("l_shipmode", modes).sum("l_extendedprice"))


def buying_spells(t: Tables) -> None:
    in_turn = Window.partitionBy("l_partkey").orderBy("l_shipdate")
    starts = (F.datediff("l_shipdate", F.lag("l_shipdate").over(in_turn)) > 60).cast("int")
    spells = t["lineitem"].withColumn("starts", starts).withColumn("spell", F.sum("starts").over(in_turn))
    drain(spells.groupBy("l_partkey", "spell").agg(F.count("*"), F.sum("l_quantity"), F.max("l_receiptdate")))


def cached_margins(t: Tables) -> None:
    lines = t.lines(4).select("l_orderkey", "l_partkey", "l_suppkey", "l_extendedprice", "l_shipdate").cache()
    drain(lines.groupBy("l_partkey", "l_shipdate").agg(F.sum("l_extendedprice")))
    drain(lines.join(t["orders"], F.col("l_orderkey") == F.col("o_orderkey")))


def price_history(t: Tables) -> None:
    old = t["orders"].withColumn("since", F.col("o_orderdate"))
    new = t["orders"].where("o_orderkey % 3 = 0").withColumn("since", F.date_add("o_orderdate", 30))
    versions = Window.partitionBy("o_orderkey").orderBy("since")
    old.union(new).withColumn("until", F.lead("since").over(versions)).write.mode("overwrite").parquet(t.out("history"))


def line_words(t: Tables) -> None:
    drain(t.lines(1).select("l_partkey", F.explode(F.split("l_comment", " ")).alias("word")).distinct())


def best_sellers(t: Tables) -> None:
    sold = t["lineitem"].groupBy("l_suppkey", "l_shipdate").agg(F.sum("l_quantity").alias("sold"), F.avg("l_discount"))
    drain(sold.withColumn("place", F.rank().over(Window.partitionBy("l_shipdate").orderBy(F.desc("sold")))))


def order_rollup(t: Tables) -> None:
    drain(t["orders"].rollup("o_orderpriority", "o_clerk", "o_orderdate").agg(F.sum("o_totalprice"), F.count("*")))


def csv_totals(t: Tables) -> None:
    feed = t.spark.read.option("header", True).csv(t.out("line-feed"))
    drain(feed.groupBy("l_partkey", "l_shipdate", "l_shipmode").agg(F.sum("l_quantity"), F.count("*")))


def filled_gaps(t: Tables) -> None:
    so_far = Window.partitionBy("l_partkey").orderBy("l_shipdate", "l_orderkey")
    gaps = t.lines().withColumn("note", F.when(F.col("l_quantity") > 25, F.col("l_comment")))
    drain(gaps.select("l_partkey", "l_orderkey", "l_shipmode", F.last("note", ignorenulls=True).over(so_far)))


def common_lines(t: Tables) -> None:
    lines = t["lineitem"].select("l_partkey", "l_suppkey", "l_shipmode", "l_linenumber")
    drain(lines.where("l_linenumber < 4").drop("l_linenumber").intersect(
        lines.where("l_linenumber > 1").drop("l_linenumber")))


def median_prices(t: Tables) -> None:
    drain(t.lines().groupBy("l_partkey").agg(F.percentile_approx("l_extendedprice", 0.5), F.max("l_comment")))


def star_export(t: Tables) -> None:
    facts = t.lines(2).join(t["part"], F.col("l_partkey") == F.col("p_partkey")).join(
        t["supplier"], F.col("l_suppkey") == F.col("s_suppkey"))
    facts.write.mode("overwrite").partitionBy("l_shipmode").parquet(t.out("star"))


def newest_lines(t: Tables) -> None:
    drain(t.lines().groupBy("l_partkey", "l_suppkey").agg(F.max(F.struct("l_shipdate", "l_orderkey", "l_comment"))))


def stored_orders(t: Tables) -> None:
    totals = t["lineitem"].groupBy("l_orderkey").agg(F.sum("l_extendedprice"), F.avg("l_tax")).persist()
    totals.count()
    drain(t["orders"].join(totals, F.col("o_orderkey") == F.col("l_orderkey")).orderBy("o_orderdate", "o_orderkey"))


def order_tags(t: Tables) -> None:
    tags = F.explode(F.array("o_orderpriority", "o_clerk", "o_orderstatus")).alias("tag")
    drain(t["orders"].select("o_custkey", "o_totalprice", tags).groupBy("tag", "o_custkey").agg(F.avg("o_totalprice")))


def part_reach(t: Tables) -> None:
    by_supplier = t.lines(2).groupBy("l_suppkey")
    drain(by_supplier.agg(F.countDistinct("l_partkey"), F.countDistinct("l_shipdate"), F.sum("l_tax")))


def late_lines(t: Tables) -> None:
    late = t["lineitem"].where("l_receiptdate > l_commitdate").select("l_orderkey", "l_suppkey", "l_receiptdate")
    drain(t["orders"].join(late, F.col("o_orderkey") == F.col("l_orderkey"), "left"))


def weekly_demand(t: Tables) -> None:
    week = F.date_trunc("week", "l_shipdate").alias("week")
    drain(t.lines().groupBy(week, "l_partkey").agg(F.sum("l_quantity"), F.max("l_extendedprice")))


def price_deciles(t: Tables) -> None:
    within_mode = Window.partitionBy("l_shipmode", "l_linestatus").orderBy("l_extendedprice")
    drain(t.lines(4).select("l_orderkey", "l_partkey", "l_comment", F.ntile(10).over(within_mode)))


def customer_files(t: Tables) -> None:
    rows = t["orders"].join(t["customer"], F.col("o_custkey") == F.col("c_custkey"))
    rows.orderBy("c_nationkey", "o_orderdate").write.mode("overwrite").json(t.out("customers"))


def supplier_parts(t: Tables) -> None:
    parts = t["lineitem"].groupBy("l_suppkey", "l_shipmode").agg(F.collect_list("l_partkey").alias("parts"))
    drain(parts.select("l_suppkey", F.explode("parts").alias("part")).distinct())


def dropped_lines(t: Tables) -> None:
    lines = t.lines().select("l_orderkey", "l_linenumber", "l_quantity", "l_shipinstruct")
    drain(lines.subtract(lines.where("l_quantity > 10")))


def cached_feed(t: Tables) -> None:
    feed = t.spark.read.schema(t["orders"].schema).json(t.out("order-feed")).cache()
    drain(feed.groupBy("o_custkey", "o_orderstatus", "o_clerk").count())
    drain(feed.orderBy(F.desc("o_totalprice")))


def order_gaps(t: Tables) -> None:
    in_order = Window.partitionBy("o_custkey").orderBy("o_orderdate")
    gap = F.datediff("o_orderdate", F.lag("o_orderdate").over(in_order))
    drain(t["orders"].withColumn("gap", gap).withColumn("spent", F.sum("o_totalprice").over(in_order)))


def clean_lines(t: Tables) -> None:
    lines = t.lines(2).withColumn("l_comment", F.upper(F.trim("l_comment")))
    lines.dropDuplicates(["l_orderkey", "l_partkey"]).write.mode("overwrite").parquet(t.out("clean"))


def stock_value(t: Tables) -> None:
    sold = t["lineitem"].groupBy("l_partkey", "l_suppkey").agg(F.sum("l_quantity").alias("sold"), F.max("l_shipdate"))
    same = (F.col("ps_partkey") == F.col("l_partkey")) & (F.col("ps_suppkey") == F.col("l_suppkey"))
    drain(t["partsupp"].join(sold, same, "full"))


def order_documents(t: Tables) -> None:
    order = F.struct("o_orderkey", "o_orderdate", "o_totalprice", "o_comment")
    nested = t["orders"].groupBy("o_custkey").agg(F.collect_list(order).alias("orders"))
    documents = t["customer"].join(nested, F.col("c_custkey") == F.col("o_custkey"))
    documents.write.mode("overwrite").json(t.out("documents"))


def csv_ranks(t: Tables) -> None:
    feed = t.spark.read.option("header", True).csv(t.out("line-feed"))
    dearest = Window.partitionBy("l_suppkey").orderBy(F.col("l_extendedprice").cast("double").desc())
    drain(feed.withColumn("rank", F.dense_rank().over(dearest)))


def daily_buyers(t: Tables) -> None:
    sales = t.lines(4).join(t["orders"], F.col("l_orderkey") == F.col("o_orderkey"))
    drain(sales.groupBy("l_shipdate", "l_shipmode").agg(F.countDistinct("o_custkey"), F.sum("l_extendedprice")))


def merged_feeds(t: Tables) -> None:
    lines = t["lineitem"].select("l_orderkey", "l_linenumber", "l_shipdate", "l_returnflag", "l_comment")
    both = lines.where("l_linenumber <= 2").unionByName(lines.where("l_linenumber between 2 and 3"))
    drain(both.distinct())


def returned_orders(t: Tables) -> None:
    returned = t["lineitem"].where("l_returnflag = 'R'")
    kept = t["orders"].join(returned, F.col("o_orderkey") == F.col("l_orderkey"), "left_anti")
    kept.repartition(2, "o_clerk").sortWithinPartitions("o_clerk", "o_orderdate").write.mode("overwrite").parquet(
        t.out("kept"))


def status_pivot(t: Tables) -> None:
    by_order = t["lineitem"].groupBy("l_orderkey").pivot("l_returnflag", ["A", "N", "R"])
    drain(by_order.agg(F.sum("l_extendedprice"), F.count("l_partkey")))


def cached_lines(t: Tables) -> None:
    lines = t.lines().select("l_orderkey", "l_partkey", "l_shipdate", "l_extendedprice", "l_comment").cache()
    drain(lines.groupBy("l_partkey", F.month("l_shipdate")).agg(F.avg("l_extendedprice")))
    drain(lines.orderBy("l_shipdate", "l_orderkey"))


def top_suppliers(t: Tables) -> None:
    sales = t.lines(4).groupBy("l_partkey", "l_suppkey", F.year("l_shipdate").alias("year")).agg(
        F.sum(F.col("l_extendedprice") * (1 - F.col("l_discount"))).alias("revenue"))
    best = Window.partitionBy("l_partkey").orderBy(F.desc("revenue"))
    drain(sales.withColumn("share", F.col("revenue") / F.first("revenue").over(best)))


def line_snapshots(t: Tables) -> None:
    newest = Window.partitionBy("l_partkey", "l_suppkey").orderBy(F.desc("l_shipdate"))
    latest = t.lines(2).withColumn("n", F.row_number().over(newest)).withColumn("current", F.col("n") == 1)
    latest.write.mode("overwrite").partitionBy("current").parquet(t.out("snapshots"))


def shipment_logs(t: Tables) -> None:
    event = F.struct("l_linenumber", "l_shipdate", "l_shipmode", "l_shipinstruct")
    drain(t["lineitem"].groupBy("l_suppkey", "l_returnflag").agg(F.sort_array(F.collect_list(event))))


def json_orders(t: Tables) -> None:
    feed = t.spark.read.json(t.out("order-feed"))
    drain(feed.join(t.lines(2), F.col("o_orderkey") == F.col("l_orderkey")))


def mail_lists(t: Tables) -> None:
    words = t["orders"].select("o_orderdate", F.explode(F.split(F.lower("o_comment"), "[ ,.]+")).alias("word"))
    drain(words.groupBy("o_orderdate", "word").agg(F.count("*").alias("n")).orderBy(F.desc("n")))


def part_costs(t: Tables) -> None:
    same = (F.col("ps_partkey") == F.col("l_partkey")) & (F.col("ps_suppkey") == F.col("l_suppkey"))
    costs = t.lines(4).join(t["partsupp"], same).withColumn("cost", F.col("ps_supplycost") * F.col("l_quantity"))
    drain(costs.groupBy("l_orderkey").agg(F.sum("cost"), F.max("ps_availqty"), F.avg("l_discount")))


def hashed_lines(t: Tables) -> None:
    lines = t.lines(3).withColumn("id", F.sha2(F.concat_ws("|", "l_orderkey", "l_linenumber"), 256))
    drain(lines.select("id", "l_quantity", "l_extendedprice", "l_shipdate").orderBy("id"))


def cached_visits(t: Tables) -> None:
    visits = t.lines(4).select("l_suppkey", "l_partkey", "l_shipdate").distinct().cache()
    counts = visits.groupBy("l_partkey").count()
    drain(visits.join(counts.hint("merge"), "l_partkey"))


@dataclass(frozen=True)
class Body:
    pipeline: Callable[[Tables], None]
    size: float = 1

    def __call__(self, spark: SparkSession, scale: float, scratch: Path) -> None:
        self.pipeline(Tables(spark, scale * self.size, scratch))


PREPARE = {json_feed: write_orders_as_json, cached_feed: write_orders_as_json, json_orders: write_orders_as_json,
           sorted_csv: write_lines_as_csv, csv_totals: write_lines_as_csv, csv_ranks: write_lines_as_csv}
THIRD = {latest_order: {"2x": shape("700m", 2, scale=2)}, comment_terms: {"2x": shape("700m", 2, scale=2)},
         monthly_export: {"4c": shape("700m", 4)}, json_feed: {"4c": shape("700m", 4)}}


def batch(spark: str, *pipelines: Callable[[Tables], None], **more: Shape) -> dict[str, Job]:
    shapes = {"roomy": shape("3g", 2), "tight": shape("520m", 2), **more}
    return {each.__name__.replace("_", "-"): Job(spark, Body(each), {}, shapes | THIRD.get(each, {}), PREPARE.get(each))
            for each in pipelines}


JOBS = {
    **batch("4.1", latest_order, comment_terms, customer_reach, masked_orders, daily_stock),
    **batch("4.1", monthly_export, json_feed, running_revenue, order_snapshot, sorted_csv),
    **batch("3.5", changed_orders, bought_together, unshipped_stock),
    **batch("3.5", sales_cube, supplier_lists, checkpointed_totals, popular_parts, long_measures, invoice_rows),
    **batch("4.1", mode_columns, cached_margins, line_words, csv_totals, four=shape("700m", 4)),
    **batch("3.5", buying_spells, price_history, best_sellers, order_rollup, twice=shape("700m", 2, scale=2)),
    **batch("4.1", filled_gaps, median_prices, stored_orders, order_tags, twice=shape("700m", 2, scale=2)),
    **batch("3.5", common_lines, star_export, newest_lines, part_reach, four=shape("700m", 4)),
    **batch("4.1", late_lines, weekly_demand, price_deciles, cached_feed, four=shape("700m", 4)),
    **batch("3.5", customer_files, supplier_parts, dropped_lines, twice=shape("700m", 2, scale=2)),
    **batch("4.1", order_gaps, stock_value, daily_buyers, merged_feeds, cached_lines, twice=shape("700m", 2, scale=2)),
    **batch("3.5", clean_lines, order_documents, csv_ranks, returned_orders, status_pivot, four=shape("700m", 4)),
    **batch("4.1", line_snapshots, json_orders, mail_lists, cached_visits, four=shape("700m", 4)),
    **batch("3.5", top_suppliers, shipment_logs, part_costs, hashed_lines, twice=shape("700m", 2, scale=2)),
}
