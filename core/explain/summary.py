"""What ``idatlab explain`` prints: the importance of times and inputs, and each subject's cluster."""

from typing import Any

import numpy as np

from ..cohort.descriptions import cautions_on_old_events
from ..estimator.cautions import notes_on_inputs
from ..estimator.model import Model
from ..estimator.preparation import read_for
from ..reading.reader import Reading
from ..support.estimate import Estimate
from ..support.files import Source
from ..support.progress import Progress, Watcher
from ..support.text import count, listing
from .clusters import cluster
from .effects import Importance, input_importance, time_importance
from .members import members_of


def explain_file(
    model: Model, source: Source, reading: Reading | None = None, watch: Watcher | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Inspect a model on a file's subjects. Return the result as JSON, and the notes to show with it.

    Of Auto, the transformer with the most weight is inspected. ``watch`` is told of the progress.
    """
    member = members_of(model)[0]
    cohort = read_for(model.schema, model.kind, source, reading)
    everyone = member.inspected(cohort)
    sampled = everyone.sample()
    sample = everyone.only(sampled) if len(sampled) < len(cohort) else everyone

    by_time = time_importance(sample, watch)
    by_input = input_importance(sample, watch)
    if watch is not None:
        watch(Progress(0, 1, history=[], stage="Finding clusters"))
    embeddings = everyone.embeddings()[-1]  # subjects × width, from which the prediction is made
    clustering = cluster(embeddings[sampled])
    result = {
        "time": by_time.parts,
        "attention": _values_or_zero(by_time.attention),
        "effect": _values_or_zero(by_time.effect),
        "attention_subjects": by_time.attention_subjects.tolist(),
        "effect_subjects": by_time.effect_subjects.tolist(),
        "input_effect": dict(zip(by_input.parts, _values_or_zero(by_input.effect), strict=True)),
        "input_effect_subjects": dict(zip(by_input.parts, by_input.effect_subjects.tolist(), strict=True)),
        "attention_share": sample.attention_share(),
        "n_clusters": len(clustering.centres),
        "cluster": dict(zip(cohort.ids, clustering.labels(embeddings).tolist(), strict=True)),
    }

    notes = [
        *cohort.notes,
        *cautions_on_old_events(model.schema.recipe.task, model.kind),
        *notes_on_inputs(model.schema, cohort),
    ]
    if part_in_auto := member.describe():
        result |= {"member": member.method.name, "member_weight": member.weight}
        notes.append(part_in_auto)
    if len(sampled) < len(cohort):
        notes.append(
            f"Effects and cluster centres come from a sample of {len(sampled):,} of the {len(cohort):,} subjects."
        )
    if note_on_limit := by_input.note_on_limit():
        notes.append(note_on_limit)
    return result, notes + _notes_on_unmeasured(by_time, by_input)


def _values_or_zero(estimates: list[Estimate]) -> list[float]:
    """The estimates' values, with 0 for any that could not be measured, since JSON has no NaN."""
    return [float(np.nan_to_num(estimate.value)) for estimate in estimates]


def _notes_on_unmeasured(by_time: Importance[float], by_input: Importance[str]) -> list[str]:
    """Notes on the effects that are given as 0 only because no subject could show them."""
    notes = []
    n_windows = int(np.sum(by_time.effect_subjects == 0))
    if n_windows > 0:
        notes.append(
            f"The effect could not be measured in {count(n_windows, 'window')}, and is given as 0: "
            "no subject has visits both there and elsewhere. Attention, too, is 0 where attention_subjects is."
        )
    inputs = [name for name, n in zip(by_input.parts, by_input.effect_subjects, strict=True) if n == 0]
    if inputs:
        notes.append(f"The effect of {listing(inputs)} could not be measured in any subject, and is given as 0.")
    return notes
