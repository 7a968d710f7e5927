#!/usr/bin/env bash
# on_spark.sh PYTHON [SPILLWAY]: checks, plans and verifies one fleet on a standalone Spark cluster on loopback and on
# this machine alone, and compares the reports. PYTHON has pyspark. Needs Java, so it is not among the default tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

export PYSPARK_PYTHON=$1
spillway=$(realpath "${2:-build/release/bin/spillway}")
SPARK_HOME=$("$PYSPARK_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')
folder=$(mktemp -d)
export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$folder/local
master=spark://127.0.0.1:7077
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null || true; wait; rm -rf "$folder"' EXIT

# Logs, scenarios, a rolling log, an awkward name, and files that are damaged, empty and stray.
fleet=$folder/fleet
mkdir -p "$fleet/eventlog_v2_app-1"
cp -r scenarios/fleet "$fleet/scenarios"
for job in sort window hash-join; do cp "tests/truth/runs/$job/roomy.zstd" "$fleet/$job.zstd"; done
cp tests/truth/runs/sort/again.zstd "$fleet/sort, [again].zstd"
zstd -dc tests/truth/runs/aggregate/roomy.zstd >"$folder/whole"
head -n 20 "$folder/whole" >"$fleet/eventlog_v2_app-1/events_1_app-1"
tail -n +21 "$folder/whole" >"$fleet/eventlog_v2_app-1/events_2_app-1"
echo 'not a log' >"$fleet/app-damaged"
touch "$fleet/app-empty" "$fleet/eventlog_v2_app-1/appstatus_app-1" "$fleet/_SUCCESS"
echo notes >"$fleet/README.md"
cat >"$folder/policy.json" <<'JSON'
{"spillway": 1, "rules": [{"if": "manager == 'standalone'", "conf": {"spark.executor.memory": "600m"}}],
 "expect": {"max_seconds": "10m"}, "waivers": [{"job": "nightly *", "rule": "max_seconds", "reason": "runs at night"}]}
JSON

"$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.master.Master -h 127.0.0.1 >"$folder/master.log" 2>&1 &
daemons+=($!)
"$SPARK_HOME/bin/spark-class" org.apache.spark.deploy.worker.Worker -h 127.0.0.1 -c 2 -m 2g -d "$folder/worker" \
  "$master" >"$folder/worker.log" 2>&1 &
daemons+=($!)

# report NAME COMMAND...: every output of one run, in a folder of that name.
report() {
  local out=$folder/$1 code=0
  shift
  mkdir "$out"
  "$@" --policy "$folder/policy.json" --trials 5 --json --junit "$out/junit.xml" --html "$out/page.html" \
    --markdown "$out/comment.md" --baseline "$out/baseline.json" --update-baseline \
    >"$out/result.json" 2>"$folder/errors" || code=$?
  if ((code != 1)); then
    grep -v " INFO \|^\sat " "$folder/errors" "$out/result.json" -h | head -n 60 >&2
    echo "$1 ended with $code, but this fleet has violations" >&2
    exit 1
  fi
}

report alone "$spillway" check "$fleet"
submit=(timeout 600 "$SPARK_HOME/bin/spark-submit" --master "$master" --executor-cores 1 --executor-memory 512m
  --conf spark.ui.enabled=false tools/fleet/check_fleet.py)
report spark "${submit[@]}" "$fleet" --spillway "$spillway" --batch 3
diff -r "$folder/alone" "$folder/spark"
echo "the same reports of $(grep -c '"input":' "$folder/spark/result.json") inputs," \
  "from $(grep -c 'Finished task' "$folder/errors") tasks" \
  "on $(grep 'Finished task' "$folder/errors" | grep -o '(executor [0-9]*)' | sort -u | wc -l) executors"

# plan NAME COMMAND...: the same for a plan.
plan() {
  local out=$folder/$1
  shift
  mkdir "$out"
  "$@" --node-types scenarios/node_types.csv --from-node memory-16 --shapes 2 --trials 3 --json \
    --html "$out/page.html" --policy-out "$out/policy.json" >"$out/result.json" 2>"$folder/errors" || {
    grep -v " INFO \|^\sat " "$folder/errors" "$out/result.json" -h | head -n 60 >&2
    exit 1
  }
}

plan plan-alone "$spillway" plan "$fleet"
plan plan-spark "${submit[@]}" plan "$fleet" --spillway "$spillway" --batch 6
diff -r "$folder/plan-alone" "$folder/plan-spark"
echo "the same plan of $(grep -c '"status":' "$folder/plan-spark/result.json") jobs," \
  "from $(grep -c 'Finished task' "$folder/errors") tasks"

for against in "" "--plan=$folder/plan-alone/result.json"; do
  diff <("$spillway" verify "$fleet" ${against:+"$against"} --trials 3 --json) \
    <("${submit[@]}" verify "$fleet" ${against:+"$against"} --trials 3 --json --spillway "$spillway" --batch 6 2>/dev/null)
done
echo "the same verification, of predictions and of the plan"
