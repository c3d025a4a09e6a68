import pytest

from optserver.core.errors import InputError
from optserver.core.outputs import DeclaredOutput
from optserver.formats.rule_suggestions import suggest_rules
from optserver.formats.solver_sample import SolverSample
from optserver_worker.reading.text import TOKEN
from tests.workers.test_reading import HISTORY, LOG, NODES, PAGES, POINTS, POLAR


def suggest(text, number):
    sample = SolverSample(text.encode())
    line = next(index for index, line in enumerate(sample.lines) if number in line)
    return suggest_rules(sample, line, sample.lines[line].index(number) + len(number) - 1)


@pytest.mark.parametrize(
    ("text", "number", "name", "keys"),
    [
        (LOG, "0.119997", "Max_thickness", {"after": "Max thickness ="}),
        (LOG, "0.120032", "Max_thickness", {"after": "Max thickness =", "occurrence": 1}),
        (LOG, "0.00459", "CDf", {"after": "CDf ="}),
        ("größe µ: 7 8.5\n", "8.5", "größe_µ", {"after": "größe µ:", "skip": 1}),
        (POLAR + POINTS, "0.00683", "CD", {"column": "CD"}),
        (POLAR + POINTS, "0.00610", "CD", {"column": "CD", "where": {"alpha": 1}}),
        (
            NODES,
            "-1.265042E+00",
            "displacements",
            {"after": "displacements (vx,vy,vz) for set NALL and time 0.1000000E+01", "column": 3, "where": {"1": 1}},
        ),
        (NODES, "1.258940E+05", "total_volume", {"after": "total volume", "column": 1}),
        (",CD\n0,0.5\n1,0.4\n", "0.5", "CD", {"column": "CD", "where": {"1": 0}}),
        ("1 2\n3 4.5\n", "4.5", "column_2", {"column": 2}),
    ],
)
def test_the_first_rule_is_the_one_that_an_engineer_would_write(text, number, name, keys):
    found = suggest(text, number)
    assert (found.name, found.choices[0].keys) == (name, keys)


@pytest.mark.parametrize(("number", "value"), [("2.11", 3.11), ("2.21", 4.11)], ids=["a step's end", "the last"])
def test_a_rule_reads_the_same_table_where_another_design_takes_more_increments(number, value):
    def solve(*times):
        title = " displacements (vx,vy,vz) for set TIP-{} and time  {:.7E}\n\n   7  {}\n\n"
        return "".join(title.format(k, time, f"{u}{k}") for time, u in times for k in (1, 2))

    keys = suggest(solve((0.5, 1.1), (1, 2.1), (2, 2.2)), number).choices[0].keys
    other = SolverSample(solve((0.25, 1.1), (0.5, 2.1), (1, 3.1), (2, 4.1)).encode())
    assert other.reader.read(DeclaredOutput.from_dict({"name": "f"} | keys).rule) == value


def read_by_first_rule(text, number, other):
    keys = suggest(text, number).choices[0].keys
    return SolverSample(other.encode()).reader.read(DeclaredOutput.from_dict({"name": "f"} | keys).rule)


@pytest.mark.parametrize(
    "block",
    [
        " Side {side}  free  transition at x/c =  {step}.{side}5   50\n",
        "iteration {step} body {side} drag = {step}.{side}5\n",
        "Blade {side}\n   r   load\n 0.5   0.75\n 1.0   {step}.{side}5\n\n",
    ],
    ids=["XFOIL", "numbered iterations", "tables"],
)
@pytest.mark.parametrize("steps", [3, 9])
def test_a_rule_reads_the_last_iteration_however_many_another_design_takes(block, steps):
    def solve(count):
        return "".join(block.format(step=step, side=side) for step in range(1, count + 1) for side in (1, 2))

    assert read_by_first_rule(solve(6), "6.15", solve(steps)) == float(f"{steps}.15")


@pytest.mark.parametrize(
    "block", ["mode {0}: {0}.25 Hz\n", "Mode {0}\n frequency = {0}.25\n", "Mode {0}\n   x   u\n 0.5   {0}.25\n\n"]
)
def test_a_rule_reads_the_same_mode_however_many_another_design_has(block):
    def solve(count):
        return "".join(map(block.format, range(1, count + 1)))

    assert read_by_first_rule(solve(6), "5.25", solve(9)) == 5.25


def test_an_occurrence_near_the_end_can_be_counted_from_either_end():
    choices = suggest("".join(f"peak = {n}.5\n" for n in range(1, 7)), "5.5").choices
    assert [(choice.label, choice.keys["occurrence"]) for choice in choices[:2]] == [
        ("Occurrence 2 from the end", -2),
        ("Occurrence 5 of this text", 5),
    ]


def test_a_number_in_a_table_offers_its_column_and_curves():
    choices = {choice.label: choice.keys for choice in suggest(PAGES, "-2.0e-02").choices}
    assert choices["A curve against frequency"] == {"x": "frequency", "y": "vdb(out)"}
    assert choices["The column's largest magnitude"] == {"column": "vdb(out)", "take": "max_abs"}


@pytest.mark.parametrize("text", [LOG, POLAR + POINTS, NODES, PAGES, HISTORY], ids=range(5))
def test_every_decimal_number_gets_a_valid_rule_that_reads_it(text):
    sample = SolverSample(text.encode())
    for line, content in enumerate(sample.lines):
        for token in (token for token in TOKEN.finditer(content) if token.lastgroup == "value" and "." in token[0]):
            choices = suggest_rules(sample, line, token.start()).choices
            values = [sample.reader.read(DeclaredOutput.from_dict({"name": "f"} | c.keys).rule) for c in choices]
            assert values[0] == (1e6 if content.startswith("1.000 e 6", token.start()) else float(token[0]))


def test_a_number_that_nothing_tells_from_others_is_refused():
    with pytest.raises(InputError, match="No text or table"):
        suggest("1 2\n=\n3 4 5.5\n", "5.5")


def test_a_column_without_a_heading_of_its_own_is_read_from_every_page():
    page = "Index   frequency       v(out)\n------------------------------\n"
    text = f"{page}0\t10.0\t0.9,\t-0.1\n1\t20.0\t0.8,\t-0.2\n\f\n{page}2\t30.0\t0.7,\t-0.3\n"
    sample = SolverSample(text.encode())
    choices = {choice.label: choice.keys for choice in suggest_rules(sample, 2, 7).choices}
    rule = DeclaredOutput.from_dict({"name": "f"} | choices["The column's smallest"]).rule
    assert sample.reader.read(rule) == 0.7
