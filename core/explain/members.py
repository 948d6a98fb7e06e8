"""The transformers in a model. IDAT and the pretrained IDAT are one each, and Auto has up to two as *members*."""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span
from ..cohort.labels import label_order
from ..estimator.model import Model
from ..methods.auto import Auto
from ..methods.idat.method import IDAT
from ..methods.pretrained.method import PretrainedIDAT
from ..methods.registry import method_label
from ..support.errors import IDATLabError
from .idat import InspectedIDAT
from .inspected import Inspected
from .pretrained import InspectedPretrained


class NoTransformer(IDATLabError):
    """The refusal of a model that has nothing to inspect."""


@dataclass(frozen=True, eq=False)
class Member:
    """One transformer of a model."""

    whole: Model
    method: IDAT | PretrainedIDAT
    weight: float | None = None
    """Its weight in Auto, or None if it is the whole model."""
    n_fits: int = 1
    """The number of fits, one for each of Auto's folds, that share this weight. ``method`` is the first."""

    def inspected(self, cohort: Cohort) -> Inspected:
        """This transformer alone, with a cohort that is already in the model's units and window of time."""
        model = replace(self.whole, method=self.method)
        if isinstance(self.method, IDAT):
            return InspectedIDAT(model, cohort, self.method)
        times = np.unique(cohort.times.clip(*time_span(cohort)))
        return InspectedPretrained(model, cohort, self.method.fitted, times)

    def training_subjects(self, fitting: Cohort) -> Cohort:
        """The subjects that this transformer was given, in its order, from those that the whole model was fitted to."""
        ordered = fitting[label_order(fitting.ids)]
        whole = self.whole.method
        if isinstance(whole, Auto) and isinstance(self.method, IDAT):
            return ordered[whole.fold_of_subject(ordered.target()) != 0]
        return ordered

    def describe(self) -> str | None:
        """A sentence on this transformer's part in Auto, or None if it is the whole model."""
        if self.weight is None:
            return None
        opened = f"This is Auto's {method_label(self.method.name)}"
        if self.weight == 0:
            return f"{opened}. Auto gives it no weight, so it says nothing of Auto's predictions."
        sentence = f"{opened}, which has {self.weight:.0%} of Auto's weight."
        if self.n_fits > 1:
            sentence += f" Auto averages {self.n_fits} fits of it, and the first is shown."
        return sentence


def members_of(model: Model) -> list[Member]:
    """The model's transformers, the one with the most weight first. Raise ``NoTransformer`` if it has none."""
    method = model.method
    if isinstance(method, IDAT | PretrainedIDAT):
        return [Member(model, method)]
    if not isinstance(method, Auto):
        raise NoTransformer(f"The method {method.name} has no attention or embeddings. Use an IDAT model.")

    members = []
    for name in sorted(method.members, key=lambda name: -method.weights[name]):
        fits = method.members[name]
        if isinstance(fits[0], IDAT | PretrainedIDAT):
            members.append(Member(model, fits[0], method.weights[name], len(fits)))
    if not members:
        raise NoTransformer(
            "This Auto model gave IDAT no weight, and so kept no transformer to inspect. "
            "Fit Auto again, or use an IDAT model."
        )
    return members
