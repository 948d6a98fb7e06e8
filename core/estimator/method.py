"""The interface that every method implements. It is all that the rest of the code knows of one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut, OutcomeKind, Target
from ..support.archive import Arrays
from ..support.progress import Watcher
from .schema import Schema

State = dict[str, Any]
"""The part of a fitted method that JSON can hold. The rest is ``Arrays``."""


@dataclass(eq=False, repr=False)
class Method(ABC):
    """A way of predicting an outcome from visits and covariates.

    A subclass is a dataclass whose fields are its settings, and it serves every kind of outcome. It sees only
    *encoded* cohorts: variables in training order, categories as codes, and wild values clipped. ``Model`` does
    the encoding, and adds intervals, notes and the model file.

    The calls come in this order: ``check_settings``, ``bind``, ``check_memory``, ``fit``, and then ``predict``,
    ``facts`` or ``export``. A saved method is brought back by ``bind`` and ``restore``.
    """

    name: ClassVar[str]
    """The key of the registry under which a model file records this class."""
    is_cross_fitted: ClassVar[bool] = True
    """Whether it may be fitted again to calibrate its intervals, where the outputs that ``fit`` returns will not do."""

    schema: Schema = field(init=False)
    """The training data's variables and covariates."""
    kind: OutcomeKind = field(init=False)

    def bind(self, schema: Schema, kind: OutcomeKind) -> Self:
        """Tell the method what its inputs and its outcome are."""
        self.schema = schema
        self.kind = kind
        return self

    # What every method supplies

    @abstractmethod
    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        """Fit to an encoded cohort, reporting any long work to ``watch``.

        Returns outputs for some of these subjects from a fit that did not see their outcomes: of validation
        subjects, or by leaving one out. Thresholds are calibrated on them, and so are intervals if they are many,
        or cover every subject.
        """

    @abstractmethod
    def predict(self, cohort: Cohort) -> np.ndarray:
        """The outputs for an encoded cohort. A subject's output must not depend on the others."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """The facts about the fit that are worth showing, as JSON. Every method counts its ``parameters``."""

    @abstractmethod
    def export(self) -> tuple[State, Arrays]:
        """Everything that ``fit`` learned, for the model file."""

    @abstractmethod
    def restore(self, state: State, arrays: Arrays) -> None:
        """Load what ``export`` returned, instead of fitting."""

    # What a method may supply

    def check_settings(self) -> None:  # noqa: B027
        """Refuse bad settings, before any work starts."""

    def check_memory(self, cohort: Cohort) -> None:  # noqa: B027
        """Refuse a fit to these subjects that would need more memory than is free. It works before ``bind``."""

    def encode(self, cohort: Cohort) -> Cohort:
        """The cohort as ``fit`` and ``predict`` are given it."""
        return self.schema.encode(cohort)

    def decision_threshold(self) -> float | None:
        """The decision threshold that the user set, or None."""
        return None

    def loss_history(self) -> list[dict[str, float]]:
        """The ``epoch``, ``training_loss`` and ``validation_loss`` of each epoch, if the method has epochs."""
        return []

    def remarks_as_rival(self) -> list[str]:
        """The notes that a report gives on this fit, when the method is a rival of another."""
        return []

    def public_attributes(self) -> dict[str, Any]:
        """The fitted attributes, such as ``history_``, that the method's scikit-learn estimator shows to users."""
        return {}

    # Settings

    def settings(self) -> dict[str, Any]:
        """The settings by name, in alphabetical order, as scikit-learn's ``get_params`` has them."""
        names = sorted(setting.name for setting in fields(self) if setting.init)
        return {name: getattr(self, name) for name in names}

    @classmethod
    def with_seed(cls, seed: int, **settings: Any) -> Self:
        """The method with these settings and, if it has a ``random_state`` that they do not set, this seed."""
        if "random_state" in cls().settings():
            settings = {"random_state": seed} | settings
        return cls(**settings)

    @classmethod
    def from_saved_settings(cls, settings: dict[str, Any], device: str) -> Self:
        """The method with a model file's settings, but on this computer's ``device``."""
        if "device" in settings:
            settings = settings | {"device": device}
        return cls(**settings)

    @property
    def seed(self) -> int:
        """The method's ``random_state``, or 0 if it has no such setting."""
        return self.settings().get("random_state", 0)

    @property
    def device_name(self) -> str:
        """The method's ``device``, which may be "auto", or "cpu" if it has no such setting."""
        return self.settings().get("device", "cpu")
