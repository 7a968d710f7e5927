#!/usr/bin/env bash
# installed.sh BUILD_FOLDER VERSION: installs into a temporary folder, moves it, and uses each part from there.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/first" >/dev/null
prefix="$scratch/moved prefix"
mv "$scratch/first" "$prefix"
cd "$scratch"
PATH=$prefix/bin:$PATH

[[ $(spillway --version) == "spillway $2" ]]
[[ $(find "$prefix/include" -type f) == "$prefix/include/spillway/spillway.h" ]]
[[ -s $prefix/share/spillway/scenarios/scenario.schema.json && -s $prefix/share/spillway/scenarios/policy.schema.json ]]

# Each command of the help, and each of its options, is in the man page and the completions.
# shellcheck disable=SC1091
source "$prefix/share/bash-completion/completions/spillway"
completed() {
  COMP_WORDS=(spillway "$@")
  COMP_CWORD=$#
  _spillway spillway "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo " ${COMPREPLY[*]} "
}
man=$(<"$prefix/share/man/man1/spillway.1")
listed=$(grep '^\.B ' <<<"$man" | tr '\n' ' ')
grep -q -e --complete "$prefix/share/zsh/site-functions/_spillway"
grep -q -e --complete "$prefix/share/fish/vendor_completions.d/spillway.fish"
commands=$(spillway --help | sed -nE '/^Commands/,/^Examples/s/^  ([a-z]+)  .*/\1/p')
[[ $commands == *run* ]]
for command in $commands; do
  [[ $(completed '') == *" $command "* && $man == *".SS $command"$'\n'* ]]
  offered=$(completed "$command" --)
  options=$(spillway "$command" --help | sed -nE 's/^  (-., )?(--[a-z-]+) .*/\2/p')
  [[ $options == *--json* ]]
  for option in $options; do
    [[ $offered == *" $option "* && $listed == *" ${option//-/\\-} "* ]]
  done
done
[[ $(completed run --conf spark.memory.fr) == ' spark.memory.fraction= ' ]]
[[ $(completed import --sca) == '  ' ]]

cp -r "$here/example" example
cmake -S example -B example/build -G Ninja -DCMAKE_PREFIX_PATH="$prefix" --log-level=WARNING
cmake --build example/build
# The one task sorts 1 GiB. The pool is 0.6 * (heap - 300 MiB): 1,049 MiB at 2g, too little with the pointers.
cat >sort.json <<'JSON'
{"spillway": 1, "conf": {"spark.executor.cores": 1}, "workload": {"stages": [
  {"name": "sort", "read": {"partitions": {"count": 1}, "bytes": "1g", "row_bytes": 200}, "operators": [{"op": "sort"}]}
]}}
JSON
diff <(example/build/smallest_heap sort.json) <(printf '%s\n' '1g spills' '2g spills' '4g fits')
