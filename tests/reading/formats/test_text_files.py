"""A text file's encoding and separator are found, or else the note says how to name the encoding."""

import csv
import io

import pytest

from core import IDATLabError, read_cohort
from core.reading.formats.opening import open_sheet
from core.reading.options import TableLocation

pytestmark = pytest.mark.reader

ENGLISH_NAMES = "id;time;value;outcome"
LANGUAGES = {
    "French": ("patiente;journée;mesure;résultat", "guéri;décédé;amélioré;très sévère"),
    "German": ("Patientin;Tag;Größe;Ergebnis", "gestört;unverändert;männlich;rückläufig"),
    "Spanish": ("niño;día;medición;situación", "recaída;curación;año próximo;señora"),
    "Swedish": ("patient;månad;värde;utfall", "död;förbättrad;återfall;oförändrad"),
    "Polish": ("pacjent;dzień;wartość;wynik", "zgon nagły;poprawa częściowa;Łódź;mężczyzna"),
    "Czech": ("pacient;měsíc;výška;výsledek", "zlepšení;úmrtí;žena;léčba přerušena"),
    "Russian": ("пациент;день;значение;исход", "здоров;умер;улучшение;без изменений"),
    "Greek": ("ασθενής;ημέρα;τιμή;έκβαση", "ίαση;θάνατος;βελτίωση;γυναίκα"),
    "Turkish": ("hasta;gün;değer;sonuç", "iyileşti;kadın;öldü;değişmedi"),
    "Hebrew": ("מטופל;יום;ערך;תוצאה", "בריא;חולה;שיפור;ללא שינוי"),
    "Arabic": ("المريض;اليوم;القيمة;النتيجة", "شفاء;وفاة;تحسن;بدون تغيير"),
    "Thai": ("ผู้ป่วย;วัน;ค่า;ผลลัพธ์", "หายดี;เสียชีวิต;ดีขึ้น;ไม่เปลี่ยนแปลง"),
    "Japanese": ("患者;日数;測定値;転帰", "治癒;死亡;改善した;変化なし"),
    "Simplified Chinese": ("患者;天数;测量值;结局", "治愈;死亡;好转;没有变化"),
    "Traditional Chinese": ("病人;天數;測量值;結果", "治癒;死亡;好轉;沒有變化"),
    "Korean": ("환자;일수;측정값;결과", "완치;사망;호전;변화 없음"),
}
"""Four column names and four outcomes in each language."""
CODE_PAGES = [
    *((language, "cp1252") for language in ("French", "German", "Spanish", "Swedish")),
    ("French", "mac-roman"),
    ("German", "mac-roman"),
    ("Polish", "cp1250"),
    ("Czech", "cp1250"),
    ("Russian", "cp1251"),
    ("Russian", "koi8-r"),
    ("Russian", "cp866"),
    ("Greek", "cp1253"),
    ("Turkish", "cp1254"),
    ("Hebrew", "cp1255"),
    ("Arabic", "cp1256"),
    ("Japanese", "cp932"),
    ("Japanese", "euc_jp"),
    ("Simplified Chinese", "gb18030"),
    ("Traditional Chinese", "big5"),
    ("Korean", "cp949"),
]
UNICODE_FORMS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


def table(names, outcomes):
    """The rows of a table, header first, with three visits for each outcome."""
    rows = [names.split(";")]
    for subject, outcome in enumerate(outcomes, start=1):
        rows += [[str(subject), str(month), f"2{subject % 10}.5", outcome] for month in (0, 6, 12)]
    return rows


def table_in(language, repeats=1):
    names, outcomes = LANGUAGES[language]
    return table(names, outcomes.split(";") * repeats)


def saved(rows, encoding="utf-8", separator=";", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def rows_of(sheet):
    cells = zip(*(column.to_pylist() for column in sheet.columns), strict=True)
    return [sheet.names, *map(list, cells)]


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize(("language", "encoding"), CODE_PAGES)
def test_a_code_page_is_found_and_noted(language, encoding, repeats):
    rows = table_in(language, repeats)
    sheet = open_sheet(saved(rows, encoding))
    assert rows_of(sheet) == rows
    assert "(--encoding)" in sheet.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(("language", "encoding"), [*CODE_PAGES, ("French", "utf-8")])
def test_the_first_accent_may_come_late(language, encoding):
    rows = table(ENGLISH_NAMES, ["well"] * 6_000 + LANGUAGES[language][1].split(";"))
    assert rows_of(open_sheet(saved(rows, encoding)))[-12:] == rows[-12:]


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        *((labels, "cp1252") for labels in ("café thé", "España Perú", "sí no", "männlich weiblich")),
        ("男性 女性", "cp932"),
        ("男 女", "cp932"),
        ("男性 女性", "big5"),
        ("男 女", "gb18030"),
        ("남자 여자", "cp949"),
    ],
)
@pytest.mark.parametrize("separator", [",", ";"])
def test_two_labels_repeated_down_a_column_are_enough(labels, encoding, separator):
    rows = table(ENGLISH_NAMES, labels.split() * 6)
    assert rows_of(open_sheet(saved(rows, encoding, separator))) == rows


@pytest.mark.parametrize("name", ["µg/L", "mean ± SD", "temp (°C)", "BMI kg/m²", "cost (€)", "patient’s score"])
def test_one_symbol_in_the_header_is_windows_1252(name):
    rows = table(f"id;time;{name};outcome", ["ill", "well"])
    assert rows_of(open_sheet(saved(rows, "cp1252"))) == rows


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_one_german_word_is_windows_1252_with_any_line_end(inputs, line_end):
    lines = (inputs / "semicolon-cp1252.csv").read_bytes().splitlines()
    assert open_sheet(line_end.join(lines)).names == ["Patientin", "Tag", "Größe", "Ergebnis"]


@pytest.mark.parametrize("encoding", UNICODE_FORMS)
@pytest.mark.parametrize("language", ["French", "Russian", "Japanese"])
def test_unicode_needs_no_note(language, encoding):
    rows = table_in(language)
    sheet = open_sheet(saved(rows, encoding))
    assert rows_of(sheet) == rows
    assert sheet.notes == []


@pytest.mark.parametrize(("language", "encoding"), [("Thai", "cp874"), ("German", "cp850")])
def test_a_code_page_that_is_not_sought_can_be_named_as_the_note_says(language, encoding):
    rows = table_in(language)
    data = saved(rows, encoding)
    assert "(--encoding)" in open_sheet(data).notes[0]
    subject, time, value, outcome = rows[0]
    cohort = read_cohort(data, id=subject, time=time, value=value, outcome=outcome, encoding=encoding)
    assert list(cohort.outcome) == LANGUAGES[language][1].split(";")


@pytest.mark.parametrize("padding", [b"\x1a", b"\0" * 100])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_padding_after_the_last_row_is_ignored(encoding, padding):
    rows = table_in("French")
    assert rows_of(open_sheet(saved(rows, encoding) + padding)) == rows


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"<html>\n<p>a, b, c", b'[{"a": 1, "b": 2}]']
)
def test_other_documents_are_no_tables(data):
    with pytest.raises(IDATLabError, match="not a table in a format"):
        open_sheet(data)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
def test_cells_may_hold_the_other_separators(separator, quoting):
    rows = table("id;time;value;remark", ["felt well; no pain, at all", "Smith, John", "none"] * 100)
    sheet = open_sheet(saved(rows, separator=separator, quoting=quoting))
    assert rows_of(sheet) == rows


def test_a_long_header_of_questions_is_not_split_at_its_spaces():
    questions = [f"how often did you feel tired in week {week}" for week in range(1_000)]
    rows = [["id", *questions], *([str(subject), *"1234" * 250] for subject in range(5))]
    assert rows_of(open_sheet(saved(rows, separator=","))) == rows


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_preamble_that_outweighs_the_table_does_not_decide_the_separator(separator):
    rows = table(ENGLISH_NAMES, ["ill"])
    preamble = b"This line of prose says who collected the data\n" * 12
    assert rows_of(open_sheet(preamble + saved(rows, separator=separator))) == rows


def test_a_named_header_row_keeps_a_long_preamble_from_deciding_the_separator():
    rows = table(ENGLISH_NAMES, ["ill"])
    data = b"# 1 2 3 4 5 6\n" * 40 + saved(rows)
    assert rows_of(open_sheet(data, TableLocation(header_row=41))) == rows


@pytest.mark.parametrize("separator", [", ", "; ", " ; ", " | "])
def test_a_space_between_quoted_cells_is_padding(separator):
    rows = table(ENGLISH_NAMES, ["ill", "well"])
    data = "\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows).encode()
    assert rows_of(open_sheet(data)) == rows


def test_a_space_beside_each_tab_is_padding():
    rows = [[cell.replace(".", ",") for cell in row] for row in table(ENGLISH_NAMES, ["ill", "well"])]
    data = "\n".join("\t ".join(row) for row in rows).encode()
    assert rows_of(open_sheet(data)) == rows


def test_a_very_long_word_does_not_stall_the_search_for_the_separator():
    rows = table("id;time;value;sequence", ["a.c.g.t." * 10_000])
    assert rows_of(open_sheet(b"A title\n" + saved(rows))) == rows
