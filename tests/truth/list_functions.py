"""Prints one version's part of tools/sparkplan/spark_functions.inc, from the Spark that runs it.

    SPARK/bin/python list_functions.py [EARLIER_PART...]

Names that an earlier part has are left out.
"""

import re
import sys
import textwrap
import zipfile
from pathlib import Path
from typing import Any

import pyspark
from pyspark.java_gateway import launch_gateway

EXPRESSIONS = "org.apache.spark.sql.catalyst.expressions."
# These run the job's own code.
USER_CODE = re.compile("UDF|UDAF|UDTF|Aggregator|TypedAggregateExpression|V2Aggregat|ApplyFunction|Unresolved")


def plain(name: str) -> str:
    """A plan prints some names with underscores and capitals, and some without."""
    return name.lower().replace("_", "")


def class_names() -> list[str]:
    jars = Path(pyspark.__file__).parent / "jars"
    paths = [next(jars.glob(f"spark-{part}_*")) for part in ("catalyst", "sql")]
    files = [name for path in paths for name in zipfile.ZipFile(path).namelist()]
    wanted = re.compile(r"org/apache/spark/sql/(catalyst/(expressions|optimizer)|execution)(/[a-z]+)?/\w+\.class")
    return [name.removesuffix(".class").replace("/", ".") for name in files if wanted.fullmatch(name)]


def printed_name(jvm: Any, kind: Any) -> str:
    """What an expression calls itself, where it can say so without having been constructed."""
    field = jvm.Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe")
    field.setAccessible(True)
    try:
        return str(field.get(None).allocateInstance(kind).prettyName())
    except Exception:  # noqa: BLE001
        return str(kind.getSimpleName())


def main() -> None:
    jvm = launch_gateway().jvm
    load = jvm.org.apache.spark.util.Utils.classForName
    bases = ("Expression", "aggregate.AggregateFunction", "WindowFunction", "aggregate.TypedImperativeAggregate")
    expression, aggregate, window, on_heap = (load(EXPRESSIONS + name, False, False) for name in bases)
    names: dict[str, set[str]] = {}
    registry = jvm.org.apache.spark.sql.catalyst.analysis.FunctionRegistry.expressions().iterator()
    while registry.hasNext():
        entry = registry.next()
        names.setdefault(entry._2()._1().getClassName(), set()).add(entry._1())

    fixed: set[str] = set()
    others: set[str] = set()
    for name in {*class_names(), *names}:
        kind = load(name, False, False)
        own = names.get(name, set())
        if expression.isAssignableFrom(kind) and not jvm.java.lang.reflect.Modifier.isAbstract(kind.getModifiers()):
            own |= set() if USER_CODE.search(name) else {kind.getSimpleName(), printed_name(jvm, kind)}
        has_buffer = aggregate.isAssignableFrom(kind) or window.isAssignableFrom(kind)
        keeps_fields = has_buffer and not on_heap.isAssignableFrom(kind)
        replaced = own and any(each.getSimpleName().startswith("RuntimeReplaceable") for each in kind.getInterfaces())
        (fixed if keeps_fields and not replaced else others).update(plain(each) for each in own if each.isidentifier())

    earlier = {word for part in sys.argv[1:] for word in re.findall(r"\w+", Path(part).read_text())}
    for label, found in (("true", fixed), ("false", others - fixed)):
        lines = textwrap.wrap(" ".join(sorted(found - earlier)), 114)
        print(f'{{"{pyspark.__version__}", {label},', *(f' "{line} "' for line in lines), sep="\n", end="},\n")


if __name__ == "__main__":
    main()
