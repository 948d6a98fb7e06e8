"""One random cohort, saved in every format that the installed libraries can write, reads back as it was made.

Each writer uses its format's own dates, value labels and missing-value codes. Where the format has no codes, the file
holds -99, which the reader is told of.
"""

import bz2
import gzip
import lzma
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from openpyxl import Workbook
from rdata.conversion import to_r

from core import read_cohort

pytestmark = pytest.mark.reader

SEED = 0
MISSING = -99.0
ARMS = {1: "placebo", 2: "dose élevée", 3: "low dose"}


@dataclass(frozen=True)
class Study:
    """A random table, and the rows of the cohort that it holds."""

    kind: str
    """What its times are: "days", "months", "moments" or "clock"."""
    frame: pd.DataFrame
    """The columns id, time, value (NaN if missing), arm (a code) and outcome."""
    expected: list[tuple]


def nth_time(kind, step):
    """The time that is this many steps after a start, which is before 1960 and so before most programs' day zero."""
    if kind == "clock":
        return timedelta(minutes=17 * step - 600)
    if kind == "months":
        return datetime(1958 + 2 * step // 12, 1 + 2 * step % 12, 1)
    if kind == "days":
        return datetime(1958, 1, 1) + timedelta(days=61 * step)
    return datetime(1958, 1, 1) + timedelta(days=61 * step, seconds=211 * step)


def random_study(kind, seed):
    random = Random(seed)
    ids = [f"{number:03}" for number in random.sample(range(200), 30)]
    rows = []
    expected = []
    for number, subject in enumerate(ids):
        steps = random.sample(range(400), random.randint(2, 6))
        times = [nth_time(kind, step) for step in steps]
        arm = 1 + number % 3
        outcome = number + random.randrange(8) / 8
        rows.append((subject, times[0], np.nan, arm, outcome))  # a dated row sets time zero, even without a value
        for time in times[1:]:
            value = random.randint(-9_000, 900_000) / 100
            elapsed = time / timedelta(hours=1) if kind == "clock" else (time - min(times)) / timedelta(days=1)
            rows.append((subject, time, value, arm, outcome))
            expected.append((subject, elapsed, value, ARMS[arm], outcome))
    random.shuffle(rows)
    frame = pd.DataFrame(rows, columns=["id", "time", "value", "arm", "outcome"])
    return Study(kind, frame, sorted(expected))


def labelled(study):
    """The table for a format that has neither codes for categories nor codes for missing."""
    return study.frame.assign(arm=study.frame["arm"].map(ARMS), value=study.frame["value"].fillna(MISSING))


def counted(study, day_zero, unit):
    """The times as numbers of a unit: since day zero or, for a clock, since midnight."""
    times = study.frame["time"]
    zero = timedelta(0) if study.kind == "clock" else day_zero
    cells = [time.to_pytimedelta() if study.kind == "clock" else time.to_pydatetime() for time in times]
    return np.array([(cell - zero) / timedelta(**{unit: 1}) for cell in cells])


# The writers. Each returns the source to read.


def write_text(study, path, sep=",", decimal=".", encoding="utf-8", pack=bytes, day="%Y-%m-%d", month="%Y-%m"):
    frame = labelled(study)
    if study.kind != "clock":
        layout = {"days": day, "months": month, "moments": f"{day} %H:%M:%S"}[study.kind]
        frame["time"] = frame["time"].dt.strftime(layout)
    return pack(frame.to_csv(index=False, sep=sep, decimal=decimal).encode(encoding))


def write_zip(study, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("visits.csv", write_text(study, path))
    return path


def write_xlsx(study, path):
    frame = labelled(study)
    book = Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save(path)
    return path


def as_frame(study, path):
    frame = labelled(study).astype({"arm": "category"})
    if study.kind == "months":
        frame["time"] = frame["time"].dt.to_period("M")
    return frame


def write_parquet(study, path):
    as_frame(study, path).to_parquet(path)
    return path


def write_dta_with_pandas(study, path, version):
    frame = study.frame.astype({"arm": "int8"})
    dates = {"time": {"days": "td", "months": "tm"}.get(study.kind, "tc")}
    frame.to_stata(path, write_index=False, version=version, convert_dates=dates, value_labels={"arm": ARMS})
    return path


def write_dta(study, path):
    frame = study.frame.assign(value=["a" if np.isnan(value) else value for value in study.frame["value"]])
    if study.kind == "months":
        frame["time"] = 12 * (frame["time"].dt.year - 1960) + frame["time"].dt.month - 1
    else:
        frame["time"] = counted(study, datetime(1960, 1, 1), "days" if study.kind == "days" else "milliseconds")
    display = {"days": "%td", "months": "%tm", "moments": "%tc", "clock": "%tcHH:MM"}[study.kind]
    declared = {"variable_value_labels": {"arm": ARMS}, "missing_user_values": {"value": ["a"]}}
    pyreadstat.write_dta(frame, path, variable_format={"time": display}, **declared)
    return path


SPSS_DISPLAYS = {"days": "EDATE10", "months": "MOYR8", "moments": "DATETIME20", "clock": "TIME8"}


def write_sav(study, path, **options):
    seconds = counted(study, datetime(1582, 10, 14), "seconds")
    frame = study.frame.assign(time=seconds, value=study.frame["value"].fillna(-999))
    declared = {"variable_value_labels": {"arm": ARMS}, "missing_ranges": {"value": [-999]}}
    pyreadstat.write_sav(frame, path, variable_format={"time": SPSS_DISPLAYS[study.kind]}, **declared, **options)
    return path


def write_por(study, path):
    frame = labelled(study).assign(time=counted(study, datetime(1582, 10, 14), "seconds"))
    frame["arm"] = frame["arm"].str.replace("é", "e")
    pyreadstat.write_por(frame.rename(columns=str.upper), path, variable_format={"TIME": SPSS_DISPLAYS[study.kind]})
    return path


def write_xpt(study, path, version):
    unit = "days" if study.kind in ("days", "months") else "seconds"
    frame = labelled(study).assign(time=counted(study, datetime(1960, 1, 1), unit), value=study.frame["value"])
    display = {"days": "DATE9.", "months": "YYMON7.", "moments": "E8601DT19.", "clock": "TIME8."}[study.kind]
    pyreadstat.write_xport(frame, path, file_format_version=version, variable_format={"time": display})
    return path


@dataclass(frozen=True)
class RObject:
    """A vector or list with attributes. rdata's writer knows neither R's dates nor haven's labels."""

    values: object
    attributes: dict


def convert_r_object(item, converter):
    plain = converter.convert_to_r_object(item.values)
    attributes = converter.convert_to_r_attributes(item.attributes)
    is_object = "class" in item.attributes
    return to_r.build_r_object(plain.info.type, value=plain.value, attributes=attributes, is_object=is_object)


def write_r(study, path, write):
    frame = study.frame
    seconds = counted(study, datetime(1970, 1, 1), "seconds")
    time = RObject(seconds / 86_400, {"class": "Date"})
    if study.kind == "moments":
        time = RObject(seconds, {"class": np.array(["POSIXct", "POSIXt"]), "tzone": "UTC"})
    if study.kind == "clock":
        time = RObject(seconds, {"class": np.array(["hms", "difftime"]), "units": "secs"})
    labels = RObject(np.array(list(ARMS), dtype=float), {"names": np.array(list(ARMS.values()))})
    spss_class = np.array(["haven_labelled_spss", "haven_labelled"])
    columns = [
        frame["id"].to_numpy(dtype=object),
        time,
        RObject(frame["value"].fillna(-999).to_numpy(), {"class": spss_class, "na_values": -999.0}),
        RObject(frame["arm"].to_numpy(dtype=float), {"class": "haven_labelled", "labels": labels}),
        frame["outcome"].to_numpy(),
    ]
    row_names = np.arange(1, len(frame) + 1, dtype=np.int32)
    table = RObject(columns, {"names": np.array(list(frame)), "class": "data.frame", "row.names": row_names})
    write(path, table if write is rdata.write_rds else {"visits": table}, constructor_dict={RObject: convert_r_object})
    return path


WRITERS = {
    "csv": write_text,
    "cp1252.csv.gz": partial(write_text, sep=";", decimal=",", encoding="cp1252", pack=gzip.compress, month="%m/%Y"),
    "utf16.tsv.bz2": partial(write_text, sep="\t", encoding="utf-16", pack=bz2.compress, day="%d%b%Y", month="%Ym%m"),
    "bars.xz": partial(write_text, sep="|", encoding="utf-8-sig", pack=lzma.compress, day="%b %d, %Y", month="%b %Y"),
    "zip": write_zip,
    "xlsx": write_xlsx,
    "data frame": as_frame,
    "parquet": write_parquet,
    "dta-114": partial(write_dta_with_pandas, version=114),
    "dta-118": partial(write_dta_with_pandas, version=118),
    "dta": write_dta,
    "sav": write_sav,
    "zsav": partial(write_sav, compress=True),
    "por": write_por,
    "xpt-5": partial(write_xpt, version=5),
    "xpt-8": partial(write_xpt, version=8),
    "rds": partial(write_r, write=rdata.write_rds),
    "RData": partial(write_r, write=rdata.write_rda),
}
CASES = [
    (kind, name)
    for kind in ("days", "months", "moments", "clock")
    for name in WRITERS
    if not (kind == "clock" and name.startswith("dta-"))  # pandas cannot write a clock to Stata
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_every_format_gives_the_same_cohort(tmp_path, kind, name):
    study = random_study(kind, SEED)
    expected = pd.DataFrame(study.expected, columns=["id", "time", "value", "arm", "outcome"])
    if name == "por":  # it has no accents
        expected["arm"] = expected["arm"].str.replace("é", "e")

    source = WRITERS[name](study, tmp_path / "misnamed.txt")
    found = read_cohort(source, covariate="arm", missing=MISSING).to_frame().rename(columns=str.lower)
    found = found.set_axis(["id", "time", *found.columns[2:]], axis=1).sort_values(["id", "time"], ignore_index=True)
    # Portable files and SAS's hold numbers in bases 30 and 16, and Excel holds a moment as a fraction of a day.
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False, rtol=1e-12, atol=1e-9)
