# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that tools/dev installs. "a|b" takes whichever the system offers first.

build_packages=(
  g++ cmake ninja-build pkg-config
  libboost-graph-dev libeigen3-dev libfmt-dev nlohmann-json3-dev libsimdjson-dev libcli11-dev libtbb-dev
  libzstd-dev zlib1g-dev liblz4-dev libsnappy-dev liblzf-dev libxxhash-dev libarchive-dev
  'libcurl4-openssl-dev|libcurl4-gnutls-dev' libmuparser-dev libutf8proc-dev libcsv-dev libre2-dev libyaml-cpp-dev
)
python_packages=(python3-dev pybind11-dev)
test_packages=('libcatch2-dev|catch2' zstd python3 python3-jsonschema python3-pandas python3-matplotlib)
# Ubuntu ships Chromium only as a snap, which cannot be installed in a container.
grep -qsiE '^ID(_LIKE)?=.*ubuntu' /etc/os-release || test_packages+=(chromium)
bench_packages=(libbenchmark-dev zstd python3)
cpack_packages=(dpkg-dev file)
sanitize_packages=(clang-22 libclang-rt-22-dev lld-22)
lint_packages=(clang-format-22 clang-tidy-22 shellcheck mypy)

# Prints the choices that no installed package meets.
missing_packages() {
  local names installed choice name
  read -ra names <<<"${*//|/ }"
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${names[@]}" 2>/dev/null || true)$'\n'
  for choice in "$@"; do
    for name in ${choice//|/ }; do
      [[ $'\n'$installed != *$'\n'"installed $name"$'\n'* ]] || continue 2
    done
    echo "$choice"
  done
}

# Prints the first of "a|b" that apt can install, or else the last, for apt to complain of.
offered_package() {
  local name
  for name in ${1//|/ }; do
    [[ $(LC_ALL=C apt-cache policy "$name") != *'Candidate: '[0-9]* ]] || break
  done
  echo "$name"
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    [[ -f ${root:?}/build/release/build.ninja ]] ||
      echo "tools/dev: this system has no apt. Install its equivalents of: $*" >&2
    return 0
  fi
  local missing choice names=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "tools/dev: there is no sudo. As root, install: ${missing[*]}" >&2
      exit 2
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "tools/dev: installing ${missing[*]}" >&2
  # Standard input may be an event log meant for the program.
  "${apt[@]}" update </dev/null >&2 || echo 'tools/dev: going on with the package lists as they are' >&2
  for choice in "${missing[@]}"; do names+=("$(offered_package "$choice")"); done
  "${apt[@]}" install -y --no-install-recommends "${names[@]}" </dev/null >&2
}
