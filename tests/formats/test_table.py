import contextlib
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.formats.cells import escape, unescape
from optserver.formats.curve_file import read_curve
from optserver.formats.table import read_table
from optserver.formats.variable_table import read_variables
from tests.formats.test_earlier_results import CLEAN, read, workbook

quickly = settings(max_examples=200, derandomize=True, deadline=None)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@quickly
@given(
    rows=st.integers(2, 4).flatmap(
        lambda n: st.lists(st.lists(numbers, min_size=n, max_size=n), min_size=1, max_size=6)
    ),
    style=st.sampled_from([(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", "."), ("|", "."), ("   ", ".")]),
    title=st.sampled_from([[], ["Wing study"], ["Run 3, March 2027", ""], ["# made by hand"]]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_a_table_keeps_its_numbers_however_it_was_saved(rows, style, title, newline):
    separator, mark = style
    header = ["span", "chord", "drag", "lift"][: len(rows[0])]
    lines = [*title, separator.join(header), *(separator.join(repr(x).replace(".", mark) for x in row) for row in rows)]
    table = read_table(newline.join(lines).encode())
    assert table.header == header
    assert [table.numbers(k).tolist() for k in range(table.width)] == [list(c) for c in zip(*rows, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,234;0,5\n", 1.234),
        ("a\tb\n1,234\t0,5\n", 1.234),
        ("a;b\n1.234,5;2\n", 1234.5),
        ("a;b\n1\xa0234,5;2\n", 1234.5),
        ('a,b\n"1,234.5",2\n', 1234.5),
        ('a,b\n"1,234",0.5\n', 1234),
        ("a,b\n1.234,2\n", 1.234),
    ],
)
def test_thousands_are_told_from_decimals_by_the_rest_of_the_table(text, expected):
    assert read_table(text.encode()).numbers(0).tolist() == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\tb\n1,234\t2\n", "could be 1.234 or 1234"),
        (b"a;b\n1,234;1\n2,500;2\n950;3\n", "could be 1.234 or 1234"),
        (b"a;b\n1.234;1\n950;3\n", "could be 1.234 or 1234"),
        (b"0,1\n0.25,0.5\n0.5,0.75\n", "could be data, or number the columns"),
        (b"a;b\n1.234;0,5\n", "could be 1.234 or 1234"),
        (b"a,b\n1_0,2\n", "not a number"),
        (b'a,b\n1.5,2\n3,"4\n5,6\n7,8\n', "line 3: a quote is never closed"),
        (b"a b c\n1 2 3\n4 5\n7 8 9\n", "line 3 has 2 cells"),
        ("a,b\n1,2\n".encode("utf-16-le"), "zero bytes"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"PK\x03\x04 cut short", "not an xlsx workbook"),
        pytest.param(
            workbook(May=[["a"], [1], [2]], June=[["a"], [3], [4]]), "'May' and 'June' could", id="two sheets"
        ),
        pytest.param(b"1," * 600_000, "has a line past the limit", id="too long a line"),
        pytest.param(b"1," * 20_000, "16,384 columns", id="too wide"),
    ],
)
def test_an_unreadable_table_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(content).numbers(0)


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unopened(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1 << 20)
    file = io.BytesIO(workbook(runs=[["a"], [1]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", bytes(2 << 20))
    with pytest.raises(InputError, match="unpacks past the limit of 1 MB"):
        read_table(file.getvalue())


@quickly
@given(st.text("a '=+-@\t"))
def test_escaping_for_spreadsheets_is_reversible(text):
    assert unescape(escape(text)) == text
    assert not escape(text).lstrip(" ").startswith(tuple("=+-@\t"))


PIECES = [*CLEAN.replace("\n", ",").split(","), *',,;\t\n\n\n "#%-|', "name", "lower", "upper", "nan", "1,234", "(m)"]


@settings(quickly, max_examples=400)
@given(st.sampled_from(["", CLEAN, "name,lower,upper\n"]), st.lists(st.sampled_from(PIECES), max_size=20))
def test_no_text_makes_a_reader_crash(start, pieces):
    for reader in (read_table, read_curve, read_variables, read):
        with contextlib.suppress(InputError):
            assert reader((start + "".join(pieces)).encode()) is not None


def test_a_workbook_with_more_styles_than_excel_allows_is_refused_unopened():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("xl/styles.xml", "<xf/>" * 300_000)
    with pytest.raises(InputError, match="200,000 styles"):
        read_table(file.getvalue())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_the_smallest_table_keeps_its_degree_sign(encoding):
    assert read_table("°\n1".encode(encoding)).header == ["°"]


def test_what_is_passed_over_under_the_header_is_reported():
    table = read_table(b"x,y\nm,kg\n1,2\n# 3,4\nlower side\n5,6\n")
    assert (table.header, table.units, table.cells(0)) == (["x", "y"], ["m", "kg"], ["1", "5"])
    assert table.notes == ["Passed over as a note: line 4, '# 3 4', and 1 more."]


def test_the_separator_is_the_one_that_gives_known_headings():
    table = read_table(b"ply,mass\n0|45|90,1.5\n0|30|60,2.5\n", knows={"ply", "mass"}.__contains__)
    assert (table.header, table.rows[0]) == (["ply", "mass"], ["0|45|90", "1.5"])


@pytest.mark.parametrize(
    ("first", "second"),
    [("a,b,f", "b,a,f"), ("a,b,f (kg)", "a,b,f (g)"), ("a,b,f", "a,b,g"), ("a,b,f", "a,f"), ("# a,b,f", "# b,a,f")],
)
def test_a_second_table_with_other_columns_is_not_read_under_the_first_header(first, second):
    with pytest.raises(InputError, match="line 3 starts a table with other columns"):
        read_table(f"{first}\n1,2,3.5\n{second}\n4,5,6.5\n".encode())


@pytest.mark.parametrize("second", ["\ufeffa,b,f", "A,B,F", "# a,b,lower"])
def test_tables_of_the_same_columns_may_be_joined(second):
    assert read_table(f"a,b,f\n1,2,3.5\n{second}\n4,5,6.5\n".encode()).rows == [["1", "2", "3.5"], ["4", "5", "6.5"]]


@pytest.mark.parametrize(
    "text",
    [
        "a,f\n-,g\n1,diverged\n2,4.5\n",
        "a,f\n,g\n1,\n2,4.5\n",
        "a,f\n1,g\n1,3.5\n2,4.5\n",
        "a,f\n,g\n# first batch\n1,3.5\n2,4.5\n",
        "case,f\nname,g\nshort,3.5\nlong,4.5\n",
        "a,f\n-,g\n1,3.5\na,f\n-,g\n2,4.5\n",
    ],
)
def test_a_row_of_units_is_known_whatever_follows_it(text):
    table = read_table(text.encode(), knows={"case", "a", "f"}.__contains__)
    assert (table.units[1], len(table.rows)) == ("g", 2)


def test_a_choice_that_is_spelt_as_a_unit_makes_no_row_of_units():
    text = b"name\tlower\tchoices\tbaseline\nsize\t\tS, M\tM\nspan\t2\t\t2.5\n"
    assert len(read_table(text, knows={"name", "lower"}.__contains__).rows) == 2


@pytest.mark.parametrize("top", ["a,f\n-,{}\n", "-,{}\na,f\n"])
def test_a_joined_table_with_another_row_of_units_is_refused(top):
    with pytest.raises(InputError, match="starts a table with other columns or units"):
        read_table(f"{top}1,3.5\n{top}2,4500\n".format("kg", "g").encode(), knows={"a", "f"}.__contains__)


def test_a_label_with_a_point_among_decimal_commas_does_not_settle_a_number():
    table = read_table(b"test;a;b;load\n1.1;1,5;2,5;12.500\n1.2;2,5;3,5;980\n")
    with pytest.raises(InputError, match=r"could be 12\.5 or 12500"):
        table.numbers(3)
    assert read_table(b"plies\ta\tload\n0,45\t1.5\t12.500\n0\t2.5\t9.1\n").numbers(2).tolist() == [12.5, 9.1]
