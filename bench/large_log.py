"""Write an event log in which one recorded query runs again and again.

    zstd -dc RECORDING.zstd | large_log.py COPIES OUTPUT [--distinct]

Each copy has its own ids and times. What a task's end repeats, or does not measure, is left out,
so that a task takes about 3.5 kB. With --distinct, each copy's plan also has columns of its own, as when a
program builds its query anew each time.
"""

import json
import re
import sys
from typing import Any

IDS = {
    "Job ID", "Stage ID", "Stage IDs", "Parent IDs", "RDD ID", "Task ID", "ID", "accumulatorId",
    "executionId", "rootExecutionId",
}
QUOTED_IDS = {"spark.sql.execution.id", "spark.sql.execution.root.id"}
TIMES = {"Timestamp", "Submission Time", "Completion Time", "Launch Time", "Finish Time", "time"}
IDS_PER_COPY = 10_000


def shifted(value: Any, key: str, ids: int, millis: int) -> Any:
    """A part of an event, which stood under `key`, with its ids and times moved on."""
    if key == "accumUpdates":
        return [[accumulator + ids, update] for accumulator, update in value]
    if isinstance(value, dict):
        return {name: shifted(part, name, ids, millis) for name, part in value.items()}
    if isinstance(value, list):
        return [shifted(part, key, ids, millis) for part in value]
    if key in IDS:
        return value + ids
    if key in QUOTED_IDS:
        return str(int(value) + ids)
    return value + millis if key in TIMES and value else value


def with_new_columns(line: str, ids: int) -> str:
    """Spark prints a column with its id, as in price#12."""
    return re.sub(r"#(\d+)", lambda column: f"#{int(column[1]) + ids}", line)


def slimmed(event: Any) -> Any:
    if event["Event"] == "SparkListenerTaskEnd":
        info = event["Task Info"]
        info["Accumulables"] = [each for each in info["Accumulables"] if not each["Name"].startswith("internal.")]
        for each in info["Accumulables"]:
            del each["Internal"], each["Count Failed Values"]
        del event["Task Metrics"]["Shuffle Read Metrics"]["Push Based Shuffle"]
        if not any(event["Task Executor Metrics"].values()):
            del event["Task Executor Metrics"]
    return event


def main() -> None:
    copies = int(sys.argv[1])
    events = [slimmed(json.loads(line)) for line in sys.stdin]
    first = next(at for at, event in enumerate(events) if event["Event"].endswith("SQLExecutionStart"))
    last = max(at for at, event in enumerate(events) if event["Event"].endswith("SQLExecutionEnd"))
    period = events[last]["time"] - events[first]["time"] + 1
    query = [event for event in events[first : last + 1] if event["Event"] != "SparkListenerBlockManagerAdded"]
    with open(sys.argv[2], "w", encoding="utf-8") as output:

        def write(part: list[Any], copy: int) -> None:
            for event in part:
                ids = copy * IDS_PER_COPY
                line = json.dumps(shifted(event, "", ids, copy * period), separators=(",", ":"))
                print(with_new_columns(line, ids) if "--distinct" in sys.argv else line, file=output)

        write(events[:first], 0)
        for copy in range(copies):
            write(query, copy)
        write(events[last + 1 :], copies - 1)


if __name__ == "__main__":
    main()
