import pytest

from optserver.core.errors import InputError
from optserver.core.variables import Variable
from optserver.formats.variable_table import read_variables


def read(text):
    return [Variable.from_dict(entry).to_dict() for entry in read_variables(text.encode()).entries]


@pytest.mark.parametrize(
    "text",
    [
        "nose radius\t0.005\t0.06\ntwist\t-2\t2\n",
        "Wing\t\t\n\nVariable\tMax\tMin\r\nnose radius\t0,06\t0,005\r\ntwist\t2\t-2\r\n",
        "name,lower,upper\nnose radius,5e-3,0.06\ntwist,-2,2\nTotal,-1.995,2.06",
        "| name | lower | upper |\n|---|---|---|\n| nose radius | 0.005 | 0.06 |\n| twist | -2 | 2 |\n",
    ],
)
def test_pasted_bounds_are_read_with_or_without_a_header(text):
    assert read(text) == [
        {"name": "nose radius", "lower": 0.005, "upper": 0.06},
        {"name": "twist", "lower": -2, "upper": 2},
    ]


def test_every_key_of_a_variable_can_be_pasted():
    table = read_variables(
        b"Name\tType\tLower bound\tUpper bound\tChoices\tLog\tUnit\tBaseline\tImportance\tOwner\n"
        b"ribs\tint\t1\t9\t\t\t-\t3\t10\tAda\n"
        b"skin\t\t0.1\t10\t\tyes\tmm\t\tnose\n"
        b"coat\t\t\t\tnone, paint, 2\t\t\tnone\n"
    )
    assert [Variable.from_dict(entry).to_dict() for entry in table.entries] == [
        {"name": "ribs", "type": "integer", "lower": 1, "upper": 9, "baseline": 3, "importance": "×10"},
        {"name": "skin", "lower": 0.1, "upper": 10, "log": True, "unit": "mm", "importance": "nose"},
        {"name": "coat", "type": "choice", "choices": ["none", "paint", 2], "baseline": "none"},
    ]
    assert (table.importance, table.notes) == ({"×10": 10}, ["Columns not used: Owner."])


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("a\t0\t1\nb\t2\t1\n", (1, "upper"), "below lower"),
        ("a\t0\t1\nb\t2\t\n", (1, "upper"), "required"),
        ("a\t0\t\nb\t2\t3\nc\t2\t3\n", (0, "upper"), "required"),
        ("a\t0\t1\nb\t2\t3\ntwist\t\t\n", (2, "lower"), "required"),
        ("a\t0\tone\nb\t2\t3\nc\t2\t3\n", (0, "upper"), "'one' is not a number"),
        ("a\t0\t1\na\t0\t1\n", (1, "name"), "used twice"),
    ],
)
def test_a_wrong_cell_is_marked_and_every_row_is_kept(text, place, cause):
    table = read_variables(text.encode())
    assert len(table.entries) == text.count("\n")
    assert [(mistake.place, cause in mistake.cause) for mistake in table.mistakes] == [(place, True)]


@pytest.mark.parametrize("name", ["# of blades", "#blades", "% chord"])
def test_a_name_may_start_like_a_comment(name):
    assert [variable["name"] for variable in read(f"{name}\t2\t6\nspan\t0\t1\n")] == [name, "span"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\t0\t1\t0.5\n", "needs a header"),
        ("name\tmin\tlower\tupper\na\t0\t0\t1\n", "two columns could be the lower"),
        pytest.param("".join(f"x{i}\t0\t1\n" for i in range(501)), "limit of 500 rows", id="too many"),
    ],
)
def test_a_table_that_is_not_one_of_variables_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("cell", ["2, 4, 8", "2,4,8", "2; 4; 8", "2|4|8", "[2, 4, 8]"])
def test_numbers_to_choose_from_do_not_pass_for_columns(cell):
    found = read(f"name\tlower\tupper\tchoices\nx\t0\t1\t\nribs\t\t\t{cell}\nplies\t\t\t{cell}\n")
    assert [variable.get("choices") for variable in found] == [None, [2, 4, 8], [2, 4, 8]]


@pytest.mark.parametrize("text", ["# blades\t2\t6\nspan\t0\t1\n", "span\t0\t1\nblades per stage\t\t\n"])
def test_a_row_that_is_taken_for_a_note_is_named(text):
    table = read_variables(text.encode())
    assert (len(table.entries), ["blades" in note for note in table.notes]) == (1, [True])


@pytest.mark.parametrize("first", ["a\t0\t1", "T\t1800\t2000"])
def test_whole_bounds_in_the_first_row_are_no_header(first):
    assert len(read(f"{first}\nb\t0.5\t2.5\n")) == 2


@pytest.mark.parametrize(
    ("upper", "cell", "choices"),
    [
        ("1", "0,125; 1,125", [0.125, 1.125]),
        ("0,5", "1,125; 1,250", [1.125, 1.25]),
        ("1", "1.125; 1.250", [1.125, 1.25]),
        ("1", "1 000; 2 000", [1000, 2000]),
        ("1", "+45, −45, 0012", [45, -45, "0012"]),
    ],
)
def test_choices_are_numbers_as_people_write_them(upper, cell, choices):
    assert read(f"name\tlower\tupper\tchoices\nx\t0\t{upper}\t\nply\t\t\t{cell}\n")[1]["choices"] == choices


@pytest.mark.parametrize(
    ("upper", "cell", "cause"),
    [
        ("1", "1,000; 2,000", "could be 1 or 1000"),
        ("0,5", "1.000; 2.000", "could be 1 or 1000"),
        ("1", "1,500, 2,250", "put semicolons"),
        ("1", "0,5, 1,2", "put semicolons"),
    ],
)
def test_choices_that_read_two_ways_are_marked(upper, cell, cause):
    table = read_variables(f"name\tlower\tupper\tchoices\nx\t0\t{upper}\t\nrpm\t\t\t{cell}\n".encode())
    assert [(mistake.place, cause in mistake.cause) for mistake in table.mistakes] == [((1, "choices"), True)]
