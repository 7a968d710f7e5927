"""Predicts whether an Apache Spark job spills or fails on an executor shape.

    job = spillway.load("app.zstd")
    job.run({"spark.executor.memory": "8g"}, scale=2).verdict

Every option of a command is also a keyword: `--node-memory 112g` is `node_memory="112g"`. A call releases the GIL,
stops at Ctrl-C, and raises `Error` for bad input.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Optional, TypeVar, Union

from . import _core
from ._answers import (
    Answer,
    Capacity,
    Comparison,
    Diagnosis,
    FleetAnswer,
    Headroom,
    Plan,
    Prediction,
    Recommendation,
    Result,
    Verification,
)
from ._flags import flags_of, several, spelled

__version__ = _core.version
__all__ = ["Answer", "Capacity", "Comparison", "Diagnosis", "Error", "FleetAnswer", "Headroom", "InputWarning", "Job",
           "Plan", "Prediction", "Recommendation", "Result", "Verification", "capacity", "headroom", "load", "loads",
           "plan", "verify"]

Source = Union[str, "os.PathLike[str]"]
Sources = Union[Source, Iterable[Source]]
Conf = Optional[Mapping[str, object]]
Progress = Optional[Callable[[str], object]]
Reply = TypeVar("Reply", _core.Answer, _core.Job)


class Error(Exception):
    """Bad input, or a limit passed. `message` names the cause and `fix` the remedy."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\n  fix: {self.fix}" if self.fix else self.message


class InputWarning(UserWarning):
    """Input that will not do what it seems to, such as a setting that Spark would ignore."""


def _warned(reply: Reply, stacklevel: int = 3) -> Reply:
    for message in reply.warnings():
        warnings.warn(message, InputWarning, stacklevel=stacklevel)
    return reply


def _paths(sources: Iterable[Sources]) -> list[bytes]:
    return [os.fsencode(spelled(source)) for each in sources for source in several(each)]


def _ask(subject: _core.Job | list[bytes], command: str, conf: Conf, progress: Progress,
         options: Mapping[str, object]) -> _core.Answer:
    """Puts the command's question to a job, or to the paths of a fleet."""
    return _warned(_core.ask(subject, command, flags_of(conf, options), command == "diagnose", progress), stacklevel=4)


class Job:
    """A job that has been read once, from `load` or `loads`. Several threads may ask it at once.

    Each question takes `conf`, a dict of Spark settings that beat the job's own, where None returns a key to its
    default; `progress`, a function that is told the status now and then; and any option of the command of the same
    name, such as `scale=2`, `trials=9` or `node_memory="112g"`.
    """

    def __init__(self, job: _core.Job) -> None:
        self._job = job
        self.name: str = job.name()
        """The application's or scenario's name."""

    def __repr__(self) -> str:
        return f"<spillway.Job {self.name!r}>"

    def run(self, conf: Conf = None, *, progress: Progress = None, **options: object) -> Result:
        """Will it spill or fail on this shape? `scale` grows the data: all of it, or as a dict each named table."""
        # A trial in detail takes memory, so it is replayed only when the report is drawn.
        flags = flags_of(conf, options)
        return Result(_ask(self._job, "run", conf, progress, options),
                      lambda: _core.ask(self._job, "run", flags, True, None))

    def compare(self, conf: Conf = None, *, progress: Progress = None, **options: object) -> Comparison:
        """Every combination of the values in the dict `vary`, or else the scenario's named shapes."""
        return Comparison(_ask(self._job, "compare", conf, progress, options))

    def recommend(self, conf: Conf = None, *, progress: Progress = None, **options: object) -> Recommendation:
        """The cheapest safe shape. `node_types` is a price list, and `keep` names settings that may not change."""
        return Recommendation(_ask(self._job, "recommend", conf, progress, options))

    def headroom(self, conf: Conf = None, *, progress: Progress = None, **options: object) -> Headroom:
        """At what growth of the data, up to `max_scale`, does it start to spill and to fail?"""
        return Headroom(_ask(self._job, "headroom", conf, progress, options))

    def diagnose(self, conf: Conf = None, *, progress: Progress = None, **options: object) -> Diagnosis:
        """What killed or slowed the run, and what fixes it? `symptom` is an error message or exit code that it gave."""
        return Diagnosis(_ask(self._job, "diagnose", conf, progress, options))


def load(*sources: Sources, conf: Conf = None, progress: Progress = None, **options: object) -> Job:
    """Reads one scenario, or one or more event logs of the same job: paths, or addresses on a History Server.

    `conf` and the options of settings, cluster and logs hold for every question.
    """
    return Job(_warned(_core.load(_paths(sources), flags_of(conf, options), progress)))


def loads(scenario: str | Mapping[str, object], *, conf: Conf = None, **options: object) -> Job:
    """The same for a scenario as text or as a dict. Paths in it start from the current folder."""
    text = scenario if isinstance(scenario, str) else json.dumps(scenario)
    return Job(_warned(_core.parse(text, flags_of(conf, options))))


def plan(*inputs: Sources, conf: Conf = None, progress: Progress = None, **options: object) -> Plan:
    """Sizes a fleet: logs, scenarios, folders of them, or a History Server.

    `node_types` is a price list, `from_node` names today's node in it, and `shapes` is the most executor sizes to use.
    """
    return Plan(_ask(_paths(inputs), "plan", conf, progress, options))


def capacity(*inputs: Sources, conf: Conf = None, progress: Progress = None, **options: object) -> Capacity:
    """Puts the jobs on one cluster of `nodes` nodes, or finds the fewest that meet the deadlines in `calendar`."""
    return Capacity(_ask(_paths(inputs), "capacity", conf, progress, options))


def verify(*inputs: Sources, progress: Progress = None, **options: object) -> Verification:
    """Predicts each logged run from the job's earlier ones, or holds the runs against `plan`, a file of its JSON."""
    return Verification(_ask(_paths(inputs), "verify", None, progress, options))


def headroom(*inputs: Sources, conf: Conf = None, progress: Progress = None, **options: object) -> FleetAnswer:
    """How far the data of each job of a fleet can grow, up to `max_scale`. The first to give way is first."""
    return FleetAnswer(_ask(_paths(inputs), "headroom", conf, progress, options))
