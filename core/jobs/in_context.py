"""The two jobs of the In-context regression page: pretraining a transformer, and a study of convergence rates.

The page calls a job's ``order``, the worker process calls its ``execute``, and the page reads the result back through
the other methods.
"""

import json
from dataclasses import asdict
from typing import Any

from ..methods.in_context.risk import validation_prompts
from ..methods.in_context.trained.plan import PretrainingPlan
from ..methods.in_context.trained.pretraining import pretrain_on
from ..studies.rates import RateSettings, Row, run_study
from ..support.device import check_device
from ..support.progress import Watcher
from ..support.records import from_json
from .job import Job, Order

_MODEL_FILE = "model.idat"
_REPORT_FILE = "report.json"


class Pretraining(Job):
    """A run that trains an in-context transformer, and keeps its model file and the history of its risk."""

    kind = "pretraining"

    @classmethod
    def order(cls, plan: PretrainingPlan) -> Order["Pretraining"]:
        """Return the order for a run that carries out this plan."""
        check_device(plan.device)  # before the run is queued
        architecture = plan.architecture
        description = (
            f"{architecture.blocks} blocks of {architecture.attention} attention, width {architecture.width}, "
            f"{plan.steps:,} steps, seed {plan.seed}"
        )
        return Order(cls, request=asdict(plan), name=plan.describe(), description=description)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        plan = self.plan
        validation = validation_prompts(plan.problem, plan.seed)
        pretrained, history = pretrain_on(plan, validation, watch)
        return {_MODEL_FILE: pretrained.to_bytes(), _REPORT_FILE: json.dumps({"history": history}).encode()}

    @property
    def plan(self) -> PretrainingPlan:
        return from_json(PretrainingPlan, self.record.request)

    def history(self) -> list[dict[str, Any]]:
        """Return the excess risk, in training and held out, at each step that was recorded."""
        return self._json(_REPORT_FILE, "history")["history"]

    def model_bytes(self) -> bytes:
        """Return the trained transformer's model file."""
        return self._bytes(_MODEL_FILE)


class RateStudy(Job):
    """A run that measures how fast each estimator's risk falls as the sample grows, and keeps the table."""

    kind = "rates"

    @classmethod
    def order(cls, study: RateSettings) -> Order["RateStudy"]:
        """Return the order for a run that carries out this study."""
        return Order(cls, request=asdict(study), name=f"Rates for d = {study.d}, α = {study.alpha:g}")

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        study = RateSettings(**self.record.request)
        rows = run_study(study, watch)
        return {_REPORT_FILE: json.dumps({"rows": rows}).encode()}

    def rows(self) -> list[Row]:
        """Return the rows of the study's table."""
        return self._json(_REPORT_FILE, "rows")["rows"]
