"""More pipelines, over TPC-H's tables at scale factor 1: twice the size of those in table_pipelines.py."""

from collections.abc import Callable
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

from .table_pipelines import Body, Tables
from .vocabulary import Job, Shape, drain, shape

SIZE = 2
OF_ORDER = "l_orderkey = o_orderkey"


def address_history(t: Tables) -> None:
    rows = t["orders"].join(t["customer"], F.expr("o_custkey = c_custkey"))
    versions = Window.partitionBy("c_custkey").orderBy("o_orderdate", "o_orderkey")
    rows.select("c_custkey", "c_name", "c_address", "o_clerk", "o_orderdate",
                F.lead("o_orderdate").over(versions).alias("until")).write.mode("overwrite").parquet(t.out("versions"))


def basket_messages(t: Tables) -> None:
    item = F.create_map(F.lit("part"), F.col("l_partkey").cast("string"), F.lit("mode"), "l_shipmode")
    baskets = t.lines(2).groupBy("l_orderkey").agg(F.collect_list(item).alias("items"), F.sum("l_extendedprice"))
    baskets.select(F.to_json(F.struct("*"))).write.mode("overwrite").text(t.out("messages"))


def comment_pairs(t: Tables) -> None:
    words = t.lines(1).select("l_suppkey", F.split("l_comment", " ").alias("w"))
    pair = F.explode(F.expr("transform(slice(w, 2, 99), (word, i) -> concat(w[i], ' ', word))")).alias("pair")
    drain(words.select("l_suppkey", pair).groupBy("pair", F.col("l_suppkey") % 100).count())


def cohort_sizes(t: Tables) -> None:
    sales = t.lines(2).select("l_partkey", "l_orderkey", F.trunc("l_shipdate", "quarter").alias("quarter"))
    cohorts = sales.groupBy("l_partkey").agg(F.min("quarter").alias("cohort"))
    drain(sales.join(cohorts, "l_partkey").groupBy("cohort", "quarter").agg(F.countDistinct("l_orderkey")))


def nation_cube(t: Tables) -> None:
    sales = t.lines(1).join(t["supplier"], F.expr("l_suppkey = s_suppkey"))
    drain(sales.cube("s_nationkey", "l_shipmode").agg(F.countDistinct("l_partkey"), F.sum("l_quantity")))


def reconciled_totals(t: Tables) -> None:
    totals = t["lineitem"].groupBy("l_orderkey").agg(F.sum("l_extendedprice").alias("billed"), F.count("*").alias("n"))
    both = t["orders"].join(totals, F.expr(OF_ORDER), "full")
    both.where("abs(billed - o_totalprice) > 9000").write.mode("overwrite").csv(t.out("differences"))


def cached_star(t: Tables) -> None:
    star = t.lines(2).join(t["part"], F.expr("l_partkey = p_partkey")).select(
        "l_orderkey", "l_suppkey", "l_shipdate", "l_extendedprice", "p_brand", "p_type").cache()
    drain(star.groupBy("l_suppkey", "p_type").agg(F.sum("l_extendedprice")))
    drain(star.repartition("p_brand").sortWithinPartitions("p_brand", "l_shipdate"))


def write_events(spark: SparkSession, scratch: Path) -> None:
    t = Tables(spark, SIZE, scratch)
    t["orders"].repartition(3).write.mode("overwrite").option("compression", "gzip").json(t.out("order-events"))


def last_events(t: Tables) -> None:
    events = t.spark.read.schema(t["orders"].schema).json(t.out("order-events"))
    newest = Window.partitionBy("o_custkey", "o_clerk").orderBy(F.desc("o_orderdate"))
    drain(events.withColumn("n", F.row_number().over(newest)).where("n = 1"))


def rival_suppliers(t: Tables) -> None:
    offers = t["partsupp"].select("ps_partkey", "ps_suppkey", "ps_supplycost", "ps_comment")
    rivals = offers.toDF("ps_partkey", "rival", "cost", "remark")
    drain(offers.join(rivals, "ps_partkey").where("ps_supplycost < cost").orderBy("ps_suppkey", "rival"))


def price_outliers(t: Tables) -> None:
    lines = t.lines(2).select("l_orderkey", "l_suppkey", "l_extendedprice", "l_shipinstruct")
    bands = lines.groupBy("l_suppkey").agg(F.expr("percentile(l_extendedprice, 0.9)").alias("high"))
    drain(lines.join(bands, "l_suppkey").where("l_extendedprice > high").orderBy(F.desc("l_extendedprice")))


def bucketed_lines(t: Tables) -> None:
    bucketed = t.lines(2).write.mode("overwrite").bucketBy(8, "l_orderkey").sortBy("l_orderkey")
    bucketed.option("path", t.out("buckets")).saveAsTable("bucketed_lines")


def name_index(t: Tables) -> None:
    colours = t["part"].select("p_partkey", "p_brand", F.explode(F.split("p_name", " ")).alias("colour"))
    offers = colours.join(t["partsupp"], F.expr("p_partkey = ps_partkey"))
    drain(offers.groupBy("colour", "ps_suppkey").agg(F.min("ps_supplycost"), F.sum("ps_availqty")))


def monthly_pace(t: Tables) -> None:
    last_month = Window.partitionBy("l_suppkey").orderBy(F.unix_date("l_shipdate")).rangeBetween(-30, 0)
    drain(t.lines().select("l_suppkey", "l_orderkey", "l_shipmode", F.sum("l_quantity").over(last_month)))


def urgent_parts(t: Tables) -> None:
    urgent = t["orders"].where("o_orderpriority < '3'")
    lines = t["lineitem"].join(urgent, F.expr(OF_ORDER), "left_semi")
    drain(lines.select("l_partkey", "l_shipmode", "l_shipinstruct").distinct())


def event_counts(t: Tables) -> None:
    steps = "stack(3, 'shipped', l_shipdate, 'promised', l_commitdate, 'received', l_receiptdate) AS (step, day)"
    events = t.lines(1).selectExpr("l_suppkey", "l_quantity", steps)
    drain(events.groupBy("l_suppkey", "step", F.trunc("day", "month")).agg(F.sum("l_quantity")))


def spread_scores(t: Tables) -> None:
    links = t.lines(2).select("l_orderkey", "l_partkey").localCheckpoint()
    scores = links.groupBy("l_partkey").agg(F.count("*").cast("double").alias("score"))
    for _ in range(2):
        orders = links.join(scores, "l_partkey").groupBy("l_orderkey").agg(F.avg("score").alias("score"))
        scores = links.join(orders, "l_orderkey").groupBy("l_partkey").agg(F.avg("score").alias("score"))
    drain(scores)


def scaled_prices(t: Tables) -> None:
    lines = t.lines().select((F.col("l_suppkey") % 200).alias("pool"), "l_orderkey", "l_partkey",
                             F.col("l_extendedprice").cast("double").alias("price"))
    pools = lines.groupBy("pool")
    drain(pools.applyInPandas(lambda rows: rows.assign(price=rows.price / rows.price.max()), lines.schema))


def sorted_archive(t: Tables) -> None:
    orders = t["orders"].orderBy("o_clerk", F.desc("o_totalprice"))
    orders.write.mode("overwrite").option("compression", "gzip").csv(t.out("archive"))


def order_features(t: Tables) -> None:
    lines = t["lineitem"]
    late = lines.where("l_receiptdate > l_commitdate").groupBy("l_orderkey").agg(F.count("*").alias("late"))
    value = lines.groupBy("l_orderkey").agg(F.avg("l_discount"), F.max("l_extendedprice"), F.min("l_shipdate"))
    drain(value.join(late, "l_orderkey", "left").join(t["orders"], F.expr(OF_ORDER)))


def restated_years(t: Tables) -> None:
    lines = t.lines(2).select("l_orderkey", "l_linenumber", "l_shipdate", "l_extendedprice", "l_shipinstruct")
    loads = [lines.where(f"year(l_shipdate) between {year} and {year + 2}") for year in (1992, 1994, 1996)]
    drain(loads[0].union(loads[1]).union(loads[2]).dropDuplicates(["l_orderkey", "l_linenumber"]))


def dearest_lines(t: Tables) -> None:
    line = F.struct("l_extendedprice", "l_orderkey", "l_shipmode")
    dearest = F.slice(F.sort_array(F.collect_list(line), asc=False), 1, 3)
    drain(t.lines().groupBy("l_partkey", "l_linestatus").agg(dearest.alias("top")).select("l_partkey", F.inline("top")))


def last_remarks(t: Tables) -> None:
    by_year = t["orders"].groupBy("o_custkey", F.year("o_orderdate"))
    drain(by_year.agg(F.max_by("o_comment", "o_orderdate"), F.min("o_orderpriority"), F.sum("o_totalprice")))


def part_statistics(t: Tables) -> None:
    measures = ("l_quantity", "l_extendedprice", "l_discount")
    figures = [function(each) for each in measures for function in (F.avg, F.stddev, F.min, F.max)]
    drain(t.lines().groupBy("l_partkey", "l_returnflag").agg(*figures, F.corr("l_quantity", "l_tax")))


def order_attributes(t: Tables) -> None:
    names = ("o_orderstatus", "o_orderpriority", "o_clerk")
    attributes = F.create_map(*(part for name in names for part in (F.lit(name), F.col(name))))
    long = t["orders"].select("o_orderkey", F.explode(attributes))
    long.repartition("key").sortWithinPartitions("value").write.mode("overwrite").parquet(t.out("attributes"))


def customer_ledger(t: Tables) -> None:
    so_far = Window.partitionBy("o_custkey").orderBy("o_orderdate", "o_orderkey")
    ledger = t["orders"].withColumn("balance", F.sum("o_totalprice").over(so_far))
    ledger.withColumn("before", F.lag("o_orderdate").over(so_far)).write.mode("overwrite").orc(t.out("ledger"))


def supply_margins(t: Tables) -> None:
    sales = t.lines().join(t["partsupp"], F.expr("l_partkey = ps_partkey and l_suppkey = ps_suppkey"))
    margin = F.sum(F.expr("l_extendedprice - l_quantity * ps_supplycost"))
    drain(sales.groupBy("l_orderkey").agg(margin.alias("margin")).orderBy("margin"))


def anonymous_lines(t: Tables) -> None:
    lines = t.lines(2).select(F.md5(F.col("l_orderkey").cast("string")).alias("visit"), "l_partkey", "l_shipdate",
                              F.upper("l_shipinstruct").alias("handling"), "l_quantity")
    lines.repartition(3, "visit").sortWithinPartitions("visit").write.mode("overwrite").parquet(t.out("anonymous"))


def write_offers(spark: SparkSession, scratch: Path) -> None:
    t = Tables(spark, SIZE, scratch)
    t["partsupp"].write.mode("overwrite").csv(t.out("offer-feed"), header=True, sep="|")


def cheapest_offers(t: Tables) -> None:
    offers = t.spark.read.schema(t["partsupp"].schema).csv(t.out("offer-feed"), header=True, sep="|")
    cheapest = F.min("ps_supplycost").over(Window.partitionBy("ps_partkey"))
    drain(offers.withColumn("least", cheapest).where("ps_supplycost < 2 * least").orderBy("ps_suppkey"))


def repeat_buyers(t: Tables) -> None:
    bought = t.lines().join(t["orders"], F.expr(OF_ORDER)).select("o_custkey", "l_suppkey", "o_orderdate")
    early, late = (bought.where(f"year(o_orderdate) {side} 1995").drop("o_orderdate") for side in ("<", ">="))
    drain(early.intersect(late))


def mode_shares(t: Tables) -> None:
    modes = ["AIR", "FOB", "MAIL", "RAIL", "SHIP", "TRUCK"]
    drain(t["lineitem"].groupBy("l_partkey", "l_linestatus").pivot("l_shipmode", modes).agg(F.sum("l_quantity")))


def clerk_days(t: Tables) -> None:
    days = t["orders"].groupBy("o_clerk", "o_orderdate")
    states = F.concat_ws(",", F.collect_set("o_orderstatus"))
    drain(days.agg(F.countDistinct("o_custkey"), F.sum("o_totalprice"), states))


def transit_days(t: Tables) -> None:
    day = F.explode(F.sequence("l_shipdate", "l_receiptdate")).alias("day")
    moving = t.lines(1).where("l_shipmode in ('AIR', 'RAIL')").select("l_suppkey", "l_quantity", day)
    drain(moving.groupBy("l_suppkey", "day").agg(F.sum("l_quantity")))


def cached_orders(t: Tables) -> None:
    orders = t["orders"].join(t["customer"], F.expr("o_custkey = c_custkey")).drop("c_comment", "o_comment").persist()
    orders.count()
    drain(orders.withColumn("tenth", F.ntile(10).over(Window.partitionBy("c_nationkey").orderBy("o_totalprice"))))


def upserted_lines(t: Tables) -> None:
    lines = t.lines(2).drop("l_comment", "l_shipinstruct")
    changes = lines.where("l_partkey % 10 = 0").withColumn("l_linestatus", F.lit("X"))
    kept = lines.join(changes, ["l_orderkey", "l_linenumber"], "left_anti")
    kept.unionByName(changes).write.mode("overwrite").partitionBy("l_returnflag").parquet(t.out("upserted"))


def supplier_visits(t: Tables) -> None:
    in_order = Window.partitionBy("l_suppkey").orderBy("l_shipdate")
    gap = F.datediff("l_shipdate", F.lag("l_shipdate").over(in_order))
    visits = t.lines().withColumn("visit", F.sum((gap > 7).cast("int")).over(in_order))
    drain(visits.groupBy("l_suppkey", "visit").agg(F.count("*"), F.sum("l_extendedprice"), F.max("l_shipdate")))


def remark_lengths(t: Tables) -> None:
    words = F.udf(lambda text: len(text.split()), "int")
    drain(t["orders"].withColumn("words", words("o_comment")).orderBy("words", "o_custkey"))


def nested_customers(t: Tables) -> None:
    order = F.struct("o_orderkey", "o_orderdate", "o_totalprice", "o_orderpriority")
    orders = t["orders"].groupBy("o_custkey").agg(F.collect_list(order).alias("orders"))
    t["customer"].join(orders, F.expr("c_custkey = o_custkey"), "left").write.mode("overwrite").json(t.out("customers"))


def brand_reach(t: Tables) -> None:
    sales = t.lines().join(t["part"], F.expr("l_partkey = p_partkey"))
    drain(sales.rollup("p_brand", "p_container").agg(F.countDistinct("l_suppkey"), F.avg("l_extendedprice")))


FEEDS = {last_events: write_events, cheapest_offers: write_offers}


def batch(spark: str, *pipelines: Callable[[Tables], None], **more: Shape) -> dict[str, Job]:
    shapes = {"roomy": shape("3g", 2), "tight": shape("640m", 2), **more}
    return {each.__name__.replace("_", "-"):
            Job(spark, Body(each, SIZE), {}, shapes, FEEDS.get(each)) for each in pipelines}


FOUR = shape("900m", 4)
TWICE = shape("1g", 2, scale=2)

JOBS = {
    **batch("4.1", address_history, nation_cube, rival_suppliers, twice=TWICE),
    **batch("4.1", cached_star, monthly_pace, scaled_prices, four=FOUR),
    **batch("3.5", comment_pairs, event_counts, dearest_lines, twice=TWICE),
    **batch("3.5", bucketed_lines, order_features, part_statistics, four=FOUR),
    **batch("4.1", cohort_sizes, name_index, last_remarks, twice=TWICE),
    **batch("4.1", basket_messages, last_events, spread_scores, four=FOUR),
    **batch("3.5", reconciled_totals, price_outliers, sorted_archive, twice=TWICE),
    **batch("3.5", urgent_parts, restated_years, order_attributes, four=FOUR),
    **batch("4.1", customer_ledger, anonymous_lines, repeat_buyers, clerk_days, twice=TWICE),
    **batch("4.1", cached_orders, supplier_visits, nested_customers, four=FOUR),
    **batch("3.5", supply_margins, cheapest_offers, mode_shares, transit_days, four=FOUR),
    **batch("3.5", upserted_lines, remark_lengths, brand_reach, twice=TWICE),
}
