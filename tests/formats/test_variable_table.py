import pytest

from optserver.core.errors import InputError
from optserver.formats.variable_table import read_variables


def read(text):
    return [variable.to_dict() for variable in read_variables(text.encode()).variables]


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
    assert [variable.to_dict() for variable in table.variables] == [
        {"name": "ribs", "type": "integer", "lower": 1, "upper": 9, "baseline": 3, "importance": "×10"},
        {"name": "skin", "lower": 0.1, "upper": 10, "log": True, "unit": "mm", "importance": "nose"},
        {"name": "coat", "type": "choice", "choices": ["none", "paint", 2], "baseline": "none"},
    ]
    assert (table.importance, table.ignored) == ({"×10": 10}, ["Owner"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\t0\t1\nb\t2\t1\n", r"line 2, 'b': upper \(1\) is below lower"),
        ("a\t0\t1\nb\t2\t\n", "line 2, 'b': upper is required"),
        ("a\t0\t\nb\t2\t3\nc\t2\t3\n", "line 1, 'a': upper is required"),
        ("a\t0\tone\nb\t2\t3\nc\t2\t3\n", "line 1, column 3: 'one' is not a number"),
        ("a\t0\t1\na\t0\t1\n", "used twice"),
        ("a\t0\t1\t0.5\n", "needs a header"),
        ("name\tmin\tlower\tupper\na\t0\t0\t1\n", "two columns could be the lower"),
        pytest.param("".join(f"x{i}\t0\t1\n" for i in range(501)), "limit of 500 rows", id="too many"),
    ],
)
def test_a_wrong_row_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("cell", ["2, 4, 8", "2,4,8", "2; 4; 8", "2|4|8", "[2, 4, 8]"])
def test_numbers_to_choose_from_do_not_pass_for_columns(cell):
    found = read(f"name\tlower\tupper\tchoices\nx\t0\t1\t\nribs\t\t\t{cell}\nplies\t\t\t{cell}\n")
    assert [variable.get("choices") for variable in found] == [None, [2, 4, 8], [2, 4, 8]]
