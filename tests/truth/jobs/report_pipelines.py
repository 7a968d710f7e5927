"""Pipelines that feed reports and models, at the size of those in large_pipelines.py."""

from pyspark.sql import Window
from pyspark.sql import functions as F

from .large_pipelines import FOUR, OF_ORDER, TWICE, batch
from .table_pipelines import Tables
from .vocabulary import drain

OF_PART = "l_partkey = p_partkey"


def priority_revenue(t: Tables) -> None:
    sales = t["lineitem"].join(t["orders"], F.expr(OF_ORDER))
    drain(sales.groupBy("o_custkey", "o_orderpriority").agg(F.sum("l_extendedprice"), F.max("l_receiptdate")))


def wide_facts(t: Tables) -> None:
    facts = t.lines(2).join(t["part"].drop("p_comment"), F.expr(OF_PART)).drop("l_comment")
    facts.repartition(4).write.mode("overwrite").parquet(t.out("facts"))


def first_orders(t: Tables) -> None:
    earliest = t["orders"].groupBy("o_custkey").agg(F.min("o_orderdate").alias("since"))
    aged = t["orders"].join(earliest, "o_custkey").withColumn("age", F.datediff("o_orderdate", "since"))
    drain(aged.orderBy("age", "o_orderkey"))


def remark_words(t: Tables) -> None:
    words = t.lines(2).select("l_shipmode", "l_shipdate", F.explode(F.split("l_comment", " ")).alias("word"))
    drain(words.groupBy("word", "l_shipmode", F.trunc("l_shipdate", "month")).count())


def price_ranks(t: Tables) -> None:
    by_price = Window.partitionBy("l_partkey").orderBy(F.desc("l_extendedprice"))
    lines = t.lines().select("l_partkey", "l_orderkey", "l_extendedprice", "l_shipmode", "l_shipdate")
    drain(lines.withColumn("rank", F.percent_rank().over(by_price)))


def supplier_sets(t: Tables) -> None:
    drain(t["lineitem"].groupBy("l_orderkey").agg(F.collect_set("l_suppkey"), F.count("*")))


def quarter_groups(t: Tables) -> None:
    t.lines().withColumn("quarter", F.trunc("l_shipdate", "quarter")).createOrReplaceTempView("sales")
    drain(t.spark.sql("""SELECT l_partkey, l_suppkey, quarter, sum(l_quantity), avg(l_discount) FROM sales
                         GROUP BY GROUPING SETS ((l_partkey, quarter), (l_suppkey, quarter))"""))


def silent_orders(t: Tables) -> None:
    returned = t["lineitem"].where("l_returnflag = 'R'")
    t["orders"].join(returned, F.expr(OF_ORDER), "left_anti").write.mode("overwrite").csv(t.out("silent"))


def unique_events(t: Tables) -> None:
    events = t.lines().select("l_orderkey", "l_shipdate", "l_shipmode", "l_suppkey", "l_comment")
    drain(events.dropDuplicates(["l_orderkey", "l_shipmode"]))


def moving_prices(t: Tables) -> None:
    daily = t["lineitem"].groupBy("l_suppkey", "l_shipdate").agg(F.avg("l_extendedprice").alias("price"))
    week = Window.partitionBy("l_suppkey").orderBy("l_shipdate").rowsBetween(-6, 0)
    drain(daily.withColumn("smooth", F.avg("price").over(week)))


def cached_offers(t: Tables) -> None:
    offers = t["partsupp"].join(t["part"], F.expr("ps_partkey = p_partkey")).cache()
    drain(offers.groupBy("p_brand", "ps_suppkey").agg(F.sum("ps_availqty")))
    drain(offers.orderBy("ps_supplycost"))


def yearly_files(t: Tables) -> None:
    dated = t.lines(2).withColumn("year", F.year("l_receiptdate"))
    dated.write.mode("overwrite").partitionBy("year", "l_linestatus").parquet(t.out("yearly"))


def part_audience(t: Tables) -> None:
    sales = t.lines().join(t["orders"], F.expr(OF_ORDER))
    drain(sales.groupBy("l_partkey").agg(F.countDistinct("o_custkey"), F.countDistinct("o_clerk")))


def order_payloads(t: Tables) -> None:
    payloads = t["orders"].select("o_custkey", F.to_json(F.struct("*")).alias("payload"))
    payloads.repartition("o_custkey").sortWithinPartitions("o_custkey").write.mode("overwrite").orc(t.out("payloads"))


JOBS = {
    **batch("4.1", priority_revenue, remark_words, unique_events, yearly_files, twice=TWICE),
    **batch("4.1", wide_facts, supplier_sets, part_audience, four=FOUR),
    **batch("3.5", first_orders, quarter_groups, moving_prices, order_payloads, four=FOUR),
    **batch("3.5", price_ranks, silent_orders, cached_offers, twice=TWICE),
}
