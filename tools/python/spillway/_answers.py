from __future__ import annotations

import html
import io
import json
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Optional, cast

from . import _core

if TYPE_CHECKING:
    import pandas

Fields = dict[str, Any]
Number = Optional[float]


def _field(name: str, doc: str, absent: Callable[[], object] = lambda: None) -> Any:
    """An attribute of an Answer that is the field of that name in its JSON."""
    return property(lambda answer: answer._fields.get(name, absent()), doc=doc)


def _file(doc: str) -> Any:
    return property(lambda answer: answer._answer.file, doc=doc)


class Prediction:
    """A job on one shape. Figures are medians over the trials, and None where they are not known."""

    def __init__(self, fields: Fields) -> None:
        self._shape = fields
        self.verdict: str = fields["verdict"]
        """fits, spills, at_risk, fails or inconclusive."""
        self.safe: bool = self.verdict in ("fits", "spills")
        """Whether it fits or spills."""
        self.failure: Fields | None = fields["failure"]
        """Its kind, stage, probability and message, when the job is at risk or fails."""
        self.reason: str | None = fields["reason"]
        """Why it is inconclusive, and what to supply."""
        self.conf: dict[str, str | None] = fields.get("conf", {})
        """The settings that differ from the input's."""
        self.seconds: Number = fields["seconds"]
        self.memory_spill_bytes: int | None = fields["spill"]["memory_bytes"]
        self.disk_spill_bytes: int | None = fields["spill"]["disk_bytes"]
        self.priced: bool = fields["cost"]["amount"] is not None
        """Whether the node's size and price are known."""
        self.cost: Number = fields["cost"]["amount" if self.priced else "unit_hours"]
        """As in the report: money if it is `priced`, and otherwise unit-hours."""

    def to_dict(self) -> Fields:
        """All its fields, as in the command's JSON."""
        return deepcopy(self._shape)

    def __repr__(self) -> str:
        return f"<Prediction: {self.verdict}, {self.conf}>"


class Answer:
    """What a command prints. It shows as text at a prompt, and as its HTML report in a notebook."""

    def __init__(self, answer: _core.Answer, with_plots: Callable[[], _core.Answer] | None = None) -> None:
        self._answer = answer
        self._with_plots = with_plots

    @cached_property
    def _fields(self) -> Fields:
        return self.to_dict()

    def to_dict(self) -> Fields:
        """The command's JSON."""
        return cast(Fields, json.loads(self.to_json()))

    def to_json(self) -> str:
        """What `--json` prints."""
        return self._answer.render("json")

    def to_csv(self) -> str:
        """What `--csv` prints."""
        return self._answer.render("csv")

    def to_html(self) -> str:
        """The page that `--html` writes."""
        return (self._with_plots() if self._with_plots else self._answer).render("html")

    def to_pandas(self) -> pandas.DataFrame:
        """The table of `to_csv`. Only this needs pandas."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        return pandas.read_csv(io.StringIO(self.to_csv()), keep_default_na=False, na_values=[""])

    def __repr__(self) -> str:
        return self._answer.render("text").rstrip("\n")

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style stays out of the notebook.
        return (f'<iframe title="Spillway report" srcdoc="{html.escape(self.to_html())}" '
                'sandbox="allow-scripts" style="width:100%;height:640px;border:0"></iframe>')


class Result(Answer, Prediction):
    """The answer of `Job.run`. Its table has a row for each stage."""

    def __init__(self, answer: _core.Answer, with_plots: Callable[[], _core.Answer]) -> None:
        Answer.__init__(self, answer, with_plots)
        Prediction.__init__(self, self._fields)


class Comparison(Answer):
    """The answer of `Job.compare`. Its table has a row for each shape."""

    @property
    def shapes(self) -> list[Prediction]:
        """In a grid the last setting changes fastest."""
        return [Prediction(shape) for shape in self._fields["shapes"]]


class Recommendation(Answer):
    """The answer of `Job.recommend`. Its table has today's shape, the best and the alternatives."""

    @property
    def best(self) -> Prediction | None:
        """The cheapest shape that meets the goal. Its `conf` can be given to `Job.run`."""
        return Prediction(self._fields["best"]) if self._fields["best"] else None

    saving: Number = _field("saving", "A share of today's cost.")


class Headroom(Answer):
    """The answer of `Job.headroom`. A scale is None when the search did not reach it."""

    spills_at_scale: Number = _field("spills_at_scale", "The least growth of the data at which the job spills.")
    at_risk_at_scale: Number = _field("at_risk_at_scale", "The least at which it is no longer safe.")
    fails_at_scale: Number = _field("fails_at_scale", "The least at which it fails.")


class Diagnosis(Answer):
    """The answer of `Job.diagnose`."""

    failure: Fields | None = _field("failure", "The kind, stage and message of what killed the run.")
    fix: Fields | None = _field("fix", 'The smallest change that helps, with its settings under "conf".')


class FleetAnswer(Answer):
    """An answer about many jobs."""

    jobs: list[Fields] = _field("jobs", "Each job's name and figures, as in the command's JSON.")


class Verification(FleetAnswer):
    """The answer of `verify`. Its table has a row for each predicted run, or against a plan for each job."""

    runs: list[Fields] = _field("runs", "Each run as it was predicted and observed. Empty against a plan.", list)
    summary: Fields | None = _field("summary", "The errors over all the jobs. None against a plan.")


class Capacity(FleetAnswer):
    """The answer of `capacity`. Its table has a row for each run of the calendar."""

    calendar: str = _file("The text of the calendar that was used, as a CSV file to edit.")
    nodes: int = _field("nodes", "The number of nodes that was given, or the fewest that meet the deadlines.")
    cost: float | None = _field("cost", "What those nodes cost for the night. It needs their price.")


class Plan(FleetAnswer):
    """The answer of `plan`. Its table has a row for each job."""

    policy: str = _file("The text of a policy file that holds the jobs to the plan.")
    total: Fields = _field("total", "The cost of one run of each job, before and after.")
