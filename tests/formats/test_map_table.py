import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.formats.map_table import read_rows, write_map
from optserver.formats.matrix_file import read_distances

MATRIX = [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1.5,2\n1.5,0,3\n2,3,0\n", None),
        ("0 1.5 2\n1.5 0 3\n2 3 0\n", None),
        ("a,b,c\n0,1.5,2\n1.5,0,3\n2,3,0\n", "abc"),
        (",a,b,c\na,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n", "abc"),
        ("a,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n", "abc"),
        ("Distances\n\ncity;a;b;c\r\na;0;1,5;2\r\nb;1,5;0;3\r\n\r\nc;2;3;0\r\n", "abc"),
        ('"a" "b" "c"\n"a" 0 1.5 2\n"b" 1.5 0 3\n"c" 2 3 0\n', "abc"),
        (",0,1,2\n0,0,1.5,2\n1,1.5,0,3\n2,2,3,0\n", "012"),
        ("0,1,2\n0,1.5,2\n1.5,0,3\n2,3,0\n", "012"),
        (",a,b,c\na,0\nb,1.5,0\nc,2,3,0\n", "abc"),
        (",a,b,c\na,-,1.5,2\nb,,-,3\nc,,,-\n", "abc"),
        (",a,b,c\na\nb,1.5\nc,2,3\n", "abc"),
        ("0,1.5,2,a\n1.5,0,3,b\n2,3,0,c\n", "abc"),
        ("0\n1.5 0\n2 3 0\n", None),
        (",1.5,2\n1.5,0,3\n2,3,0\n", None),
        ("id,7,5,9\n7,0,1.5,2\n5,1.5,0,3\n9,2,3,0\n", "759"),
        (",7,5,9\n7,0,1.5,2\n5,1.5,0,3\n9,2,3,0\n", "759"),
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(text, names):
    read = read_distances(text.encode())
    assert read.population.distances().tolist() == MATRIX
    assert [values for _, values in read.labels] == ([list(names)] if names else [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,0,3\n", "2 rows and 3 columns"),
        ("0,1,2\n1,0,3\n2,4,0\n", "row 2, column 3 is 3 but row 3, column 2 is 4"),
        ("a,b\n0,-1\n-1,0\n", "row 'a', column 'b' is -1"),
        ("a,b,c\n0,1,2\n1,0,\n2,3,0\n", "line 3, column 'c': is empty"),
        ("0,1,2\n1,0,inf\n2,3,0\n", "line 2, column 3.*finite"),
        (",3,4,5\n3,0,2,4\n4,2,0,3\n5,4,3,0\n", "put a heading or a 0 in its empty corner"),
        (",b,a\na,0,1\nb,1,0\n", "different orders"),
    ],
)
def test_a_bad_matrix_is_refused_by_its_cell(text, message):
    with pytest.raises(InputError, match=message):
        read_distances(text.encode())


def test_labels_are_no_part_of_a_distance_and_columns_are_scaled():
    content = b"ID,kind,mass,span,grade\n900,=a,0,10,1\n5,b,3000,14,9\n"
    read = read_rows(content, labels=["Grade"])
    assert read.population.distances()[0, 1] == pytest.approx(2**0.5)
    assert read_rows(content, ["grade"], scale=False).population.distances()[0, 1] == pytest.approx(3000, abs=0.01)
    assert write_map(read.labels, np.eye(2)) == "ID,kind,grade,x,y\n900,'=a,1,1.0,0.0\n5,b,9,0.0,1.0\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,\n,4\n", "every row has a gap, the first at line 2, column 'b'"),
        (",a,b,c\na,0\nb,1,0\nc,2,3,0\n", "--distances"),
        ("a,b\n1,2\n3,oops\n5,6\n", "line 3, column 'b': 'oops'"),
        ("a,b\nx,y\n", "no column of numbers"),
        ("a,b\n", "no rows"),
        ("0,1,2\n1,0,3\n2,3,0\n", "--distances"),
        ("a\n" + "1\n" * 10_001, "at most 10,000 points"),
    ],
    ids=range(7),
)
def test_a_table_that_cannot_be_mapped_says_why(text, message):
    with pytest.raises(InputError, match=message):
        read_rows(text.encode())


@given(st.lists(st.lists(st.sampled_from(["0", "1", "2.5", "-1", "", "a", "nan", "1e308"]), max_size=4), max_size=4))
def test_any_table_gives_distances_or_a_message(rows):
    for read in (read_rows, read_distances):
        try:
            matrix = read("\n".join(map(",".join, rows)).encode()).population.distances()
        except InputError:
            continue
        assert np.isfinite(matrix).all()
        assert np.array_equal(matrix, matrix.T)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n0.5,1.0,7.5\n2.5,3.0,4.5\n",
        ",0,1,2\n0,0.5,1.0,7.5\n1,2.5,3.0,4.5\n",
        "0,1,2,kind\n0.5,1.0,7.5,a\n2.5,3.0,4.5,b\n",
        "Name,2001,2002,2003\na,0.5,1,7.5\nb,2.5,3,4.5\n",
        "country,2019,2020,2022\na,0.5,1,7.5\nb,2.5,3,4.5\n",
        "sample,400,450,500\na,0.5,1.0,7.5\nb,2.5,3.0,4.5\n",
        "%eval_id interface a b f\n1 NO_ID 0.5 1 7.5\n2 NO_ID 2.5 3 4.5\n",
        "number,trial_index,a,b,f\n0,0,0.5,1,7.5\n1,1,2.5,3,4.5\n",
        "kind,a,b,f\nx,0.5,1,7.5\nx,9,NA,9\ny,2.5,3,4.5\nMean,4,2,7\n",
        "id,400,450,500\n17,0.5,1,7.5\n4,2.5,3,4.5\n",
        '"a" "b" "c"\n"1" 0.5 1 7.5\n"2" 2.5 3 4.5\n',
        "a\tb\tc\n1\t0.5\t1\t7.5\n2\t2.5\t3\t4.5\n",
    ],
)
def test_a_header_of_numbers_is_no_point_and_row_numbers_are_no_coordinate(text):
    assert read_rows(text.encode(), scale=False).population.features.tolist() == [[0.5, 1, 7.5], [2.5, 3, 4.5]]


def test_a_first_row_of_whole_numbers_among_others_is_a_point():
    assert read_rows(b"0,1,2\n3,1.5,4\n", scale=False).population.features.tolist() == [[0, 1, 2], [3, 1.5, 4]]


def test_a_matrix_that_is_symmetric_but_for_rounding_is_not_mapped_as_rows():
    with pytest.raises(InputError, match="holds a distance matrix"):
        read_rows(b"0,1.5,2\n1.5000000000000002,2e-16,3\n2,3,0\n")


def test_a_run_s_export_is_mapped_with_its_failures_and_without_its_bookkeeping():
    export = (
        "id,generation,status,reason,feasible,front,seconds,span,twist,drag\n"
        "1,1,ok,,true,true,41.2,2.5,3,0.011\n2,2,failed,mesh,false,false,3.5,4.5,7,\n"
    )
    assert read_rows(export.encode(), scale=False).population.features.tolist() == [[2.5, 3], [4.5, 7]]


def test_rows_that_are_left_out_are_counted():
    assert "Left out 1 of the rows for a gap (first at line 3, column 'b')" in read_rows(b"a,b\n1,2\n3,\n5,6\n").note


def test_a_column_to_colour_by_has_plain_numbers():
    read = read_rows(b"a;age\n1;0,5\n2;NA\n3;12\n", ["age"])
    assert read.labels == [("age", ["0.5", "", "12"])]


def test_a_matrix_may_have_several_columns_of_labels():
    read = read_distances(b"zone,name,a,b,c\n1,a,0,1.5,2\n1,b,1.5,0,3\n2,c,2,3,0\n", ["zone"])
    assert (read.population.distances().tolist(), read.labels) == (MATRIX, [("zone", [*"112"]), ("name", [*"abc"])])
