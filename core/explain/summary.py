"""What ``idatlab explain`` prints."""

from typing import Any

import numpy as np

from ..estimator.cautions import notes_on_inputs
from ..estimator.model import Model
from ..estimator.preparation import read_for
from ..reading.reader import Reading
from ..support.files import Source
from ..support.text import count, listing
from .clusters import cluster
from .effects import input_importance, time_importance
from .subjects import Inspected


def explain_file(model: Model, source: Source, reading: Reading | None = None) -> tuple[dict[str, Any], list[str]]:
    """The result, and the notes to show with it."""
    everyone = Inspected.of(model, read_for(model.schema, source, reading))
    cohort, rows = everyone.cohort, everyone.sample()
    notes, sample = [*cohort.notes, *notes_on_inputs(model.schema, cohort)], everyone.only(rows)
    times, by_time = time_importance(sample)
    names, by_input = input_importance(sample)
    embeddings = everyone.embeddings()[-1]
    clustering = cluster(embeddings[rows])
    if len(rows) < len(cohort):
        notes.append(
            f"Effects and cluster centres come from a sample of {len(rows):,} of the {len(cohort):,} subjects."
        )
    if unmeasured := int(np.sum(by_time.subjects == 0)):
        notes.append(
            f"The effect could not be measured in {count(unmeasured, 'window')}, and is given as 0: "
            "no subject has visits both there and elsewhere. Attention, too, is 0 where attention_subjects is."
        )
    if lacking := [name for name, subjects in zip(names, by_input.subjects, strict=True) if subjects == 0]:
        notes.append(f"The effect of {listing(lacking)} could not be measured in any subject, and is given as 0.")
    result = {
        "time": times.tolist(),
        "attention": np.nan_to_num(by_time.attention[:, 0]).tolist(),
        "effect": np.nan_to_num(by_time.effect[:, 0]).tolist(),
        "attention_subjects": by_time.seen.tolist(),
        "effect_subjects": by_time.subjects.tolist(),
        "input_effect": dict(zip(names, np.nan_to_num(by_input.effect[:, 0]).tolist(), strict=True)),
        "attention_share": sample.attention_share(),
        "n_clusters": len(clustering.centres),
        "cluster": dict(zip(cohort.ids, clustering.labels(embeddings).tolist(), strict=True)),
    }
    return result, notes
