"""Runs `spillway check`, `plan` or `verify` on the executors of a Spark cluster, over logs on any Hadoop file system.

    spark-submit check_fleet.py INPUT... [--spillway PROGRAM] [--batch N] [options of spillway check]
    spark-submit check_fleet.py plan INPUT... [--spillway PROGRAM] [--batch N] [options of spillway plan]
    spark-submit check_fleet.py verify INPUT... [--spillway PROGRAM] [--batch N] [options of spillway verify]

The executors only fetch files and run the program; the program also merges their results into the report.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pyspark import SparkConf, SparkContext, SparkFiles

BAD_INPUT = 2
BUNDLE = "spillway-bundle"
# Until the last merge, each input goes by a path in this folder, under which any executor can lay it out.
INPUTS = "spillway-inputs"
# Spark hands a file to Python as one Java array.
LARGEST_FILE = 2**31 - 2**20
BATCH_BYTES = 2**30
READ_OPTIONS = ("policy", "against", "baseline", "properties-file", "node-types", "plan")
WRITTEN_OPTIONS = ("html", "junit", "markdown", "policy-out")
SWITCHES = ("json", "csv", "update-baseline")
# Rolling and Databricks logs: a folder of these is one log, and must stay on one executor.
LOG_PART = re.compile(r"events_\d+_|appstatus_|eventlog($|[-.])")


@dataclass(frozen=True)
class Options:
    command: str
    inputs: dict[str, str]  # as the user wrote them, by their paths in INPUTS
    program: Path
    batch: int
    files: dict[str, Path]  # that the executors read, by option
    outputs: list[str]  # the reports that the driver writes
    work: list[str]  # for the executors
    merge: list[str]  # for the driver

    def on_driver(self, *words: object) -> list[str]:
        """A call of the program with the options of the work."""
        files = [f"--{name}={path}" for name, path in self.files.items()]
        return [str(self.program), self.command, *map(str, words), *files, *self.work]

    def part(self, *words: object) -> str:
        return subprocess.check_output(self.on_driver(*words, "--partial"), text=True)


@dataclass(frozen=True)
class File:
    uri: str
    size: int
    place: PurePosixPath  # in INPUTS

    def log(self) -> str:
        return str(self.place.parent if LOG_PART.match(self.place.name) else self.place)


def parse_options(words: list[str]) -> Options:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter,
                                     allow_abbrev=False)
    parser.add_argument("--spillway", default="spillway", help="the program to ship (default: the one on PATH)")
    parser.add_argument("--batch", type=int, default=50, help="logs for each Spark task (default: 50)")
    for name in READ_OPTIONS + WRITTEN_OPTIONS:
        parser.add_argument(f"--{name}", dest=name, metavar="FILE")
    for name in SWITCHES:
        parser.add_argument(f"--{name}", dest=name, action="store_true")
    command, words = (words[0], words[1:]) if words[:1] in (["plan"], ["verify"]) else ("check", words)
    first_option = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    parsed, work = parser.parse_known_args(words[first_option:])
    given = {name: value for name, value in vars(parsed).items() if value}
    if first_option == 0:
        parser.error("name the logs or their folders first, before any option")
    if parsed.batch < 1:
        parser.error("--batch must be at least 1")
    program = shutil.which(parsed.spillway)
    if program is None:
        parser.error(f"{parsed.spillway} is no program: give --spillway the path of the spillway binary")

    written = [name for name in WRITTEN_OPTIONS if name in given]
    merge = [f"--{name}" for name in SWITCHES if name in given]
    outputs = [given[name] for name in written]
    if "update-baseline" in given and "baseline" in given:
        written.append("baseline")
    merge += [word for name in written for word in (f"--{name}", given[name])]
    files = {name: Path(given[name]) for name in READ_OPTIONS if name in given and name not in written}
    inputs = {f"{INPUTS}/{at:06}/{PurePosixPath(name).name.strip('.') or 'root'}": name.rstrip("/") or name
              for at, name in enumerate(sorted(words[:first_option]))}
    return Options(command, inputs, Path(program), parsed.batch, files, outputs, work, merge)


def try_options(options: Options, scratch: Path) -> None:
    """A bad flag, policy or output path shows on the driver, before Spark starts."""
    empty = scratch / "empty"
    empty.mkdir()
    command = options.on_driver(empty, "--partial", *options.merge)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    # spark-submit joins standard error to standard output, where a warning would spoil JSON or CSV.
    if done.returncode or not {"--json", "--csv"} & set(options.merge):
        print(done.stderr, end="", file=sys.stderr)
    if done.returncode:
        sys.exit(done.returncode)
    if json.loads(done.stdout)[{"check": "results", "plan": "jobs", "verify": "starts"}[options.command]]:
        raise ValueError("an input stands among the options: name them all first")


def bundle(options: Options, scratch: Path) -> tuple[Path, str]:
    """Packs the program with its libraries and their loader, so that executors need nothing installed."""
    listing = subprocess.check_output(["ldd", options.program], text=True)
    libraries = [Path(found) for found in re.findall(r"(/.*) \(0x", listing)]
    archive = scratch / f"{BUNDLE}.tar"
    with tarfile.open(archive, "w", dereference=True) as tar:
        tar.add(options.program, "spillway")
        for library in libraries:
            tar.add(library, f"lib/{library.name}")
        for name, path in options.files.items():
            tar.add(path, f"{name}/{path.name}")
    return archive, next(library.name for library in libraries if library.name.startswith(("ld-", "ld64")))


def list_files(context: Any, options: Options) -> tuple[list[File], dict[str, str]]:
    """The files under the inputs, and the reason for each input or file that cannot be fetched."""
    files: list[File] = []
    unreadable: dict[str, str] = {}
    outputs = {"file:" + os.path.abspath(output) for output in options.outputs if os.path.isfile(output)}
    for root, name in options.inputs.items():
        path = context._jvm.org.apache.hadoop.fs.Path(name)
        system = path.getFileSystem(context._jsc.hadoopConfiguration())
        if not system.exists(path):
            unreadable[root] = "it does not exist; check the path"
            continue
        prefix = system.getFileStatus(path).getPath().toString().rstrip("/")
        listing = system.listFiles(path, True)
        while listing.hasNext():
            status = listing.next()
            uri = status.getPath().toString()
            relative = uri[len(prefix) + 1:]
            if uri in outputs and not uri.endswith((".html", ".xml", ".md")):
                raise ValueError(f"{uri} is an input, and would be lost: write to another file")
            if "/." not in f"/{relative}":
                files.append(File(uri, status.getLen(), PurePosixPath(root, relative)))
    too_large = {file.log(): str(file.place) for file in files if file.size > LARGEST_FILE}
    unreadable |= dict.fromkeys(too_large.values(), "it is over Spark's limit of 2 GiB; run spillway itself on it")
    return [file for file in files if file.log() not in too_large], unreadable


def batches(groups: Iterable[tuple[Any, list[File]]], most: int) -> Iterator[tuple[list[File], list[Any]]]:
    """Joins groups of files that must stay together. Gives the files of each batch, and the keys of its groups."""
    batch: list[File] = []
    keys: list[Any] = []
    for key, files in groups:
        batch, keys = batch + files, [*keys, key]
        if len(keys) == most or sum(file.size for file in batch) >= BATCH_BYTES:
            yield batch, keys
            batch, keys = [], []
    if keys:
        yield batch, keys


def run_batch(options: Options, loader: str, batch: list[File], part: Any,
              contents: Iterable[tuple[str, bytes]]) -> list[str]:
    """On an executor: lays the files out and works on them. `part` is None, or the part of a plan that has them."""
    home = Path(SparkFiles.get(BUNDLE))
    (home / "lib" / loader).chmod(0o755)  # Spark unpacks without the modes
    with tempfile.TemporaryDirectory(dir=os.getcwd()) as scratch:
        for file in batch:
            Path(scratch, file.place).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, file.place).touch()
        for uri, content in contents:
            for file in (file for file in batch if file.uri == uri):
                Path(scratch, file.place).write_bytes(content)
        roots = {str(Path(scratch, *file.place.parts[:3])) for file in batch}
        here = json.dumps(f"{scratch}/{INPUTS}")[1:-1]
        Path(scratch, "part.json").write_text(json.dumps(part).replace(INPUTS, here))
        inputs = [f"{scratch}/part.json", "--resume"] if part else roots
        command = [str(home / "lib" / loader), "--library-path", str(home / "lib"), str(home / "spillway")]
        command += [options.command, *inputs, "--partial", "--threads", "1", *options.work]
        command += [f"--{name}={home / name / path.name}" for name, path in options.files.items()]
        return [subprocess.check_output(command, text=True).replace(here, INPUTS)]


def fetch(context: Any, batch: list[File]) -> Any:
    """One partition that streams a batch's files. Hadoop reads a path as a pattern, and a comma as its end."""
    # Hadoop's input formats refuse a name that starts with an underscore. Spark gives it to no log.
    uris = [file.uri for file in batch if file.size and not PurePosixPath(file.uri).name.startswith(("_", "."))]
    patterns = ",".join(re.sub(r"[,{}\[\]*\\]", "?", uri) for uri in uris)
    return context.binaryFiles(patterns, 1).coalesce(1) if patterns else context.parallelize([], 1)


def saved(parts: list[str], folder: Path) -> list[Path]:
    for index, part in enumerate(parts):
        (folder / f"{index}.json").write_text(part)
    return [folder / f"{index}.json" for index in range(len(parts))]


def run_on_cluster(context: Any, options: Options, scratch: Path) -> list[str]:
    """The parts of the answer, as JSON."""
    archive, loader = bundle(options, scratch)
    context.addArchive(f"{archive}#{BUNDLE}")
    files, unreadable = list_files(context, options)
    if not files:
        reasons = "; ".join(f"{name}: {why}" for name, why in unreadable.items())
        raise ValueError(with_names(reasons, options) or "the folders are empty")
    logs: dict[str, list[File]] = defaultdict(list)
    for file in files:
        logs[file.log()].append(file)

    def run(how: Options, groups: Iterable[tuple[Any, list[File]]], plan: Any = None) -> list[str]:
        """Gives each batch to an executor. With a `plan`, the keys of the groups are its jobs."""
        work = [(batch, plan and plan | {"jobs": jobs, "skipped": []}) for batch, jobs in batches(groups, how.batch)]
        tasks = [fetch(context, batch).mapPartitions(partial(run_batch, how, loader, batch, p)) for batch, p in work]
        return list(context.union(tasks).collect()) if tasks else []

    # The program does not find what cannot be fetched, and its complaint gives way to the true reason.
    missing = json.dumps(json.loads(options.part(scratch / "empty", *unreadable)) | {"inputs": list(options.inputs)})
    for name, why in unreadable.items():
        complaint = re.search(re.escape(json.dumps(f"{name}: ")[:-1]) + r'(\\.|[^"])*"', missing)
        missing = missing.replace(complaint[0], json.dumps(f"{name}: {why}")) if complaint else missing
    if options.command == "check":
        return [missing, *run(options, logs.items())]

    # The first step of a plan groups the logs by job. From then on all the runs of a job go to one executor.
    survey = replace(options, command="plan", files={key: path for key, path in options.files.items() if key != "plan"})
    named = logs | {str(file.place): [file] for file in files}

    def joined(parts: list[str]) -> Any:
        return json.loads(survey.part("--merge", *saved(parts, scratch)))

    def by_job(plan: Any) -> list[tuple[Any, list[File]]]:
        return [(job, [file for each in job["runs"] or [job] for file in named[each["input"]]]) for job in plan["jobs"]]

    if options.command == "verify":
        return [missing, *run(options, by_job(joined(run(survey, logs.items()))))]
    plan = joined([missing, *run(survey, logs.items())])
    while plan["next"] != "done" and plan["jobs"]:
        plan = joined(run(options, by_job(plan), plan)) | {"skipped": plan["skipped"]}
    return [json.dumps(plan)]


def with_names(text: str, options: Options) -> str:
    """Gives the inputs the names that the user wrote."""
    for place, name in options.inputs.items():
        text = text.replace(json.dumps(place)[1:-1], json.dumps(name)[1:-1])
    return text


def main() -> int:
    options = parse_options(sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        try:
            try_options(options, Path(folder))
            conf = SparkConf().setIfMissing("spark.app.name", f"spillway {options.command}")
            with SparkContext(conf=conf) as context:
                parts = [with_names(part, options) for part in run_on_cluster(context, options, Path(folder))]
        except Exception as error:  # Python's own exit code of 1 would read as a violation
            print(f"error: {error}", file=sys.stderr)
            return BAD_INPUT
        merge = ["--merge", *map(str, saved(parts, Path(folder))), *options.merge]
        command = [str(options.program), "check", *merge] if options.command == "check" else options.on_driver(*merge)
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
