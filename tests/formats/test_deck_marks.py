import pytest

from optserver.core.errors import InputError
from optserver.core.variables import Variable
from optserver.formats.deck_marks import Mark, choose_delimiters, insert_fields
from optserver_worker.protocols.templates import BRACES, fill

VARIABLES = {
    "r": Variable.from_dict({"name": "r", "lower": 0.1, "upper": 25, "baseline": 2.5}),
    "tip n": Variable.from_dict({"name": "tip n", "type": "integer", "lower": 1, "upper": 999, "baseline": 40}),
    "t": Variable.from_dict({"name": "t", "lower": 1e-9, "upper": 1e-6, "baseline": 2e-8}),
}


def insert(deck, layout="free", **numbers):
    places = [(deck.index(text), len(text), name) for name, texts in numbers.items() for text in texts]
    marks = [Mark("deck", start, start + length, name.replace("_", " ")) for start, length, name in places]
    return insert_fields(deck, marks, VARIABLES, layout, BRACES)


def test_a_field_takes_each_numbers_place_and_keeps_its_ratio():
    deck = b"\xb0 R 2.5D0, D=5.\r\nN 40 80\n"
    template = insert(deck, r=[b"2.5D0", b"5."], tip_n=[b"40", b"80"])
    assert fill(template, {"r": 0.75, "tip n": 3}) == b"\xb0 R 0.75, D=1.5\r\nN 3 6\n"


@pytest.mark.parametrize(
    ("layout", "deck", "filled"),
    [
        ("8", b"PSHELL  40      2.5     7\n", b"PSHELL       12312.345687\n"),
        ("8", b"PSHELL        402.5\r\n", b"PSHELL       12312.34568\r\n"),
        ("10", b"        40       2.5\n", b"       12312.3456789\n"),
        ("same", b"A040 02.50B\n", b"A123 12.35B\n"),
    ],
)
def test_a_deck_of_fixed_columns_keeps_them(layout, deck, filled):
    numbers = {"r": [b"02.50"], "tip_n": [b"040"]} if layout == "same" else {"r": [b"2.5"], "tip_n": [b"40"]}
    assert fill(insert(deck, layout, **numbers), {"r": 12.3456789, "tip n": 123}) == filled


def test_a_small_number_in_a_fixed_column_gets_an_exponent():
    assert fill(insert(b"    2.0E-8", "10", t=[b"2.0E-8"]), {"t": 1.23456e-9}) == b"1.2346E-09"


@pytest.mark.parametrize(
    ("deck", "layout", "numbers", "cause"),
    [
        (b"r = abc", "free", {"r": [b"abc"]}, "no number where"),
        (b"2.5 0", "free", {"r": [b"2.5", b"0"]}, "cannot stand for both"),
        (b"1, 2.5, 3", "8", {"r": [b"2.5"]}, "does not fill a column"),
        (b"40", "same", {"tip_n": [b"40"]}, "do not fit"),
        (b"$2.5", "free", {"r": [b"2.5"]}, "no field can stand"),
    ],
)
def test_a_mark_that_would_spoil_the_deck_is_refused(deck, layout, numbers, cause):
    with pytest.raises(InputError, match=cause):
        insert(deck, layout, **numbers)


def test_a_deck_that_has_braces_around_such_names_gets_other_delimiters():
    assert choose_delimiters([b"Point(1) = {0, lc};"], ["r"]) == BRACES
    assert choose_delimiters([b".param r=5\nR1 a b {2*r}"], ["r"]) == ("<<", ">>")


@pytest.mark.parametrize(
    ("layout", "deck", "number", "filled"),
    [
        ("free", b"Point(2) = {2+2.5, 0};", b"+2.5", b"Point(2) = {2+0.75, 0};"),
        ("free", b"L = a +2.5;", b"+2.5", b"L = a +0.75;"),
        ("free", b"L = (x1)-2.5;", b"-2.5", b"L = (x1)+0.75;"),
        ("free", b"L = -2.5;", b"-2.5", b"L = 0.75;"),
        ("same", b"L = 2-2.500;", b"-2.500", b"L = 2+0.750;"),
    ],
)
def test_a_sign_that_parts_a_number_from_the_one_before_is_always_written(layout, deck, number, filled):
    variable = Variable.from_dict({"name": "r", "lower": -3, "upper": 3, "baseline": float(number)})
    mark = Mark("deck", deck.index(number), deck.index(number) + len(number), "r")
    assert fill(insert_fields(deck, [mark], {"r": variable}, layout, BRACES), {"r": 0.75}) == filled


def test_a_later_mark_finds_its_column_behind_the_fields_of_its_line():
    template = insert(b"MAT1    1       {tip n:8d}        2.5     7\n", "8", r=[b"2.5"])
    assert fill(template, {"r": 12.3456789, "tip n": 123}) == b"MAT1    1            123        12.345687\n"
    template = insert(b"{tip n:8d}        2.5             7\n", "8", r=[b"2.5"])
    assert fill(template, {"r": 12.3456789, "tip n": 123}) == b"     123        12.34568        7\n"
    with pytest.raises(InputError, match="has no width"):
        insert(b"{tip n} 2.5", "8", r=[b"2.5"])


@pytest.mark.parametrize(
    ("layout", "deck", "filled"),
    [
        ("free", b"80.", b"246.0"),
        ("free", b"40.0", b"123.0"),
        ("10", b"40.", b"     123.0"),
        ("same", b"40.0", b"123."),
    ],
)
def test_a_whole_variable_keeps_the_point_of_a_real_number(layout, deck, filled):
    assert fill(insert(deck, layout, tip_n=[deck]), {"tip n": 123}) == filled


@pytest.mark.parametrize(("choices", "filled"), [([40, 2000], b"    2000"), ([40, 2000.5], b"2000.500")])
def test_a_column_has_room_for_each_choice(choices, filled):
    variables = {"n": Variable.from_dict({"name": "n", "type": "choice", "choices": choices})}
    template = insert_fields(b"40", [Mark("deck", 0, 2, "n", 40)], variables, "8", BRACES)
    assert fill(template, {"n": choices[1]}) == filled


def test_a_ratio_without_an_end_gives_the_decks_own_number_back():
    template = insert_fields(b"10", [Mark("deck", 0, 2, "tip n", 30)], VARIABLES, "free", BRACES)
    assert fill(template, {"tip n": 30}) == b"10.0"
