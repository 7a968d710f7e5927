# Rejects an include that points the wrong way. A folder may use itself, those in its row, and whatever those may use.

BEGIN {
  uses["sim"] = ""
  uses["model/config"] = ""
  uses["model/workload"] = "model/config"
  uses["model/partitioning"] = "model/workload sim"
  uses["model/memory"] = "model/config"
  uses["model/operators"] = "model/memory model/partitioning"
  uses["model/cluster"] = "model/operators"
  uses["tools/json"] = "model/config"
  uses["tools/eventlog"] = "model/config"
  uses["tools/symptoms"] = "model/cluster tools/eventlog"
  uses["tools/sparkplan"] = "model/workload tools/eventlog"
  uses["tools/inference"] = "tools/sparkplan tools/results tools/symptoms"
  uses["tools/scenario"] = "model/cluster tools/json"
  uses["tools/policy"] = "tools/scenario tools/results"
  uses["tools/input"] = "tools/inference tools/scenario"
  uses["tools/results"] = "tools/symptoms"
  uses["tools/planning"] = "tools/input tools/policy"
  uses["tools/report"] = "tools/results tools/json"
  uses["tools/library"] = "tools/planning tools/report"
  uses["tools/cli"] = "tools/library"
  uses["tools/python"] = ""
}

function folder_of(path,    parts) {
  sub(/^\.\//, "", path)
  split(path, parts, "/")
  return parts[1] == "model" || parts[1] == "tools" ? parts[1] "/" parts[2] : parts[1]
}

function may_use(user, used,    row, count, i) {
  if (user == used) return 1
  count = split(uses[user], row, " ")
  for (i = 1; i <= count; i++) if (may_use(row[i], used)) return 1
  return 0
}

function reject(reason) {
  print FILENAME ":" FNR ": " reason
  status = 1
}

FNR == 1 {
  folder = folder_of(FILENAME)
  layered = folder ~ /^(sim$|model\/|tools\/)/
  if (layered && !(folder in uses)) {
    reject(folder " needs a row in tools/dev.d/includes.awk")
    layered = 0
  }
}

layered && /^[ \t]*#[ \t]*include[ \t]*("|<(sim|model|tools|tests)\/)/ {
  split($0, pieces, /["<>]/)
  if (pieces[2] ~ /\.\./) reject("write the path from the project's root")
  else if (!may_use(folder, folder_of(pieces[2]))) reject(folder " may not include " pieces[2])
}

END { exit status }
