import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optserver_worker.errors import SolverFailure
from optserver_worker.protocols.templates import fill

VALUES = {"x": 1e-07, "r": 0.35, "翼": 3, "mat": "{x}\\1", "tip chord": 2.0, "a-b": 7, "a": 5, "b": 1, "on": True}


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{x} { 翼 } {mat} {on} a { b {x}; }", "1.0e-07 3 {x}\\1 true a { b 1.0e-07; }"),
        ("{r:.6e}|{2*r:8.3f}|{翼:4d}|{tip chord:03d}|{r:<6}|", "3.500000e-01|   0.700|   3|002|0.35  |"),
        ("{x:10}|{x:g}|{x:<9.0E}|{x:s}|{-x:010g}", "   1.0e-07|1.0e-07|1.0E-07  |1.0e-07|-001.0e-07"),
        ("{tip chord:5g}|{tip chord:5.0f}|{翼:5g}", "  2.0|    2|    3"),
        ("{r=1.0} {r = 9:5.2f} {翼==3}", "0.35  0.35 true"),
        ("{a-b} {a - b} {a+1} {a/1} {`tip chord`*2}", "7 4 6 5.0 4.0"),
        ("{1/3*a} {-x/3} {r*3}", "1.66666666666667 -3.333333333e-08 1.05"),
        ("Point(1) = {{r}, 0, {2*r}};", "Point(1) = {0.35, 0, 0.7};"),
    ],
)
def test_fields_are_filled(template, filled):
    assert fill(template.encode(), VALUES).decode() == filled


def test_all_that_is_no_field_stays_byte_for_byte():
    text = b"% \xe4 comment\r\nouter { tol 1e-6; }\n{\n}\n{1} {2*pi} {other} {x*other} ${x} \\{x\\} {} {x, r, 0}"
    text += b' {"x": 1} {x: 1} {a = a + 1} {extra=5} {\xe4}'
    assert fill(text, VALUES) == text


@pytest.mark.parametrize(
    ("delimiters", "template", "filled"),
    [
        (["<<", ">>"], "{r} <<r>> <<<2*r:.1f>>> $<<a>>", "{r} 0.35 <0.7> $5"),
        (["@", "@"], "me@host @r@@a@", "me@host 0.355"),
    ],
)
def test_other_delimiters_replace_the_braces(delimiters, template, filled):
    assert fill(template.encode(), VALUES, delimiters).decode() == filled


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{1000*r:5.2f}", "350.00 is wider than 5"),
        ("{r:d}", "0.35 cannot be written"),
        ("{mat:.3f}", "cannot be written"),
        ("{a/(b-1)}", "division by zero"),
    ],
)
def test_a_value_that_cannot_be_written_fails_the_evaluation(template, cause):
    with pytest.raises(SolverFailure, match=cause):
        fill(template.encode(), VALUES)


@settings(derandomize=True)
@given(st.floats(-1e308, 1e308, allow_subnormal=False))
def test_a_formula_is_written_in_16_characters_with_9_digits_or_more(value):
    written = fill(b"{1*x}", {"x": value})
    assert len(written) <= 16
    assert float(written) == pytest.approx(value, rel=1e-8, abs=0)


@pytest.mark.parametrize("value", [3.639708564238085e-05, -7.850000000000001e-09])
def test_a_value_with_all_its_digits_is_still_right_in_the_20_characters_that_calculix_reads(value):
    written = fill(b"{x}", {"x": value})
    assert float(written) == value
    assert float(written[:20]) == pytest.approx(value, rel=1e-6, abs=0)


def test_a_format_for_text_does_not_cut_a_numbers_exponent_off():
    with pytest.raises(SolverFailure, match="would cut"):
        fill(b"{x:.8s}", {"x": 1.2345678e-06})


def test_a_formula_that_is_whole_but_for_its_last_bit_fits_the_format_d():
    assert fill(b"{1000*x:d}", {"x": 1.001}) == b"1001"


@pytest.mark.parametrize("value", [1e-05, -2e-300, 1e16, 1.0000000000000003e-05, 3.0])
def test_a_real_number_has_a_point_since_fortran_reads_1e_05_as_1e_09_with_f10_4(value):
    exact, brief = fill(b"{x} {1*x}", {"x": value}).decode().split()
    assert "." in exact and float(exact) == value
    assert "." in brief and float(brief) == pytest.approx(value, rel=1e-15, abs=0)
    assert fill(b"{x}", {"x": str(value)}).decode() == str(value)
