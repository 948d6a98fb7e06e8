"""A network, its design and its head, fitted to one cohort."""

from dataclasses import dataclass

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.outcomes import HeldOut, Target
from ...estimator.schema import Schema
from .design import Design
from .head import Head
from .network import Network


@dataclass(frozen=True, eq=False)
class Fitted:
    """Everything that predicts. Fitting it takes one pass of the network and one solve: no weight is trained."""

    network: Network
    design: Design
    head: Head

    @classmethod
    def to(
        cls, cohort: Cohort, target: Target, network: Network, schema: Schema, with_curves: bool
    ) -> tuple["Fitted", HeldOut]:
        """The fit to an encoded cohort, and its leave-one-out outputs."""
        design, table = Design.fit(network, schema, cohort, target, with_curves)
        head, left_out = Head.fit(design, table, target)
        return cls(network, design, head), left_out

    def outputs(self, cohort: Cohort) -> np.ndarray:
        return self.head.outputs(self.design.table(cohort))
