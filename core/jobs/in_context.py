"""The jobs of the In-context regression page."""

import json
from dataclasses import asdict
from typing import Any

from ..methods.in_context.risk import validation_prompts
from ..methods.in_context.trained.plan import Plan
from ..methods.in_context.trained.pretraining import pretrain_on
from ..studies.rates import Row, Study, run_study
from ..support.device import choose_device
from ..support.progress import Watcher
from .job import Job, Order


class Pretraining(Job):
    kind = "pretraining"

    @classmethod
    def order(cls, plan: Plan) -> Order["Pretraining"]:
        choose_device(plan.device)
        a = plan.architecture
        description = f"{a.blocks} blocks of {a.attention} attention, width {a.width}, {plan.steps:,} steps"
        return Order(cls, asdict(plan), plan.describe(), f"{description}, seed {plan.seed}")

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        plan = self.plan
        pretrained, history = pretrain_on(plan, validation_prompts(plan.problem, plan.seed), watch)
        return {"model.idat": pretrained.to_bytes(), "report.json": json.dumps({"history": history}).encode()}

    @property
    def plan(self) -> Plan:
        return Plan.from_json(self._record()["request"])

    def history(self) -> list[dict[str, Any]]:
        return self._json("report.json", "history")["history"]

    def model_bytes(self) -> bytes:
        return self._bytes("model.idat")


class RateStudy(Job):
    kind = "rates"

    @classmethod
    def order(cls, study: Study) -> Order["RateStudy"]:
        return Order(cls, asdict(study), f"Rates for d = {study.d}, α = {study.alpha:g}")

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        return {"report.json": json.dumps({"rows": run_study(Study(**self._record()["request"]), watch)}).encode()}

    def rows(self) -> list[Row]:
        return self._json("report.json", "rows")["rows"]
