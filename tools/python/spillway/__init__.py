"""Predicts whether an Apache Spark job spills or fails on an executor shape.

    job = spillway.load("app.zstd")
    job.run({"spark.executor.memory": "8g"}, scale=2).verdict

Every option of a command is also a keyword: `--node-memory 112g` is `node_memory="112g"`. A call releases the GIL,
stops at Ctrl-C, and raises `Error` for bad input.
"""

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
from ._errors import Error, InputWarning
from ._job import Job, capacity, headroom, load, loads, plan, verify

__version__ = _core.version
__all__ = ["Answer", "Capacity", "Comparison", "Diagnosis", "Error", "FleetAnswer", "Headroom", "InputWarning", "Job",
           "Plan", "Prediction", "Recommendation", "Result", "Verification", "capacity", "headroom", "load", "loads",
           "plan", "verify"]
