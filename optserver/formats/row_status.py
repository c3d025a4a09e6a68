"""Which columns of a table of results say how each evaluation ended, and what their cells mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from optserver.formats.cells import fold, is_missing, is_number, parse_flag, parse_number, split_unit, strip_prefix
from optserver.formats.data_table import DataTable

Ending = Literal["ok", "failed", "unfinished", "unknown", "unstated"]

# An infeasible design has a result. A pruned one has a value too, but not a final one.
_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "ok": re.compile(
        r"ok|completed?|done|finished|success(ful)?|succeeded|converged|pass(ed)?|(in)?feasible|uptodate|noerrors?"
    ),
    "failed": re.compile(
        r"(fail|err|crash|kill|abort|diverge|timed?out|invalid|nok|unsuccessful|(not?|non|un)(conver|succe|ok)).*"
    ),
    "unfinished": re.compile(r"running|queued|waiting|pending|candidate|staged|pruned|abandoned|.*stopped|cancell?ed"),
}
_FAILURE_WORD = re.compile(r"fail(ed|ure)?|error|crash(ed)?|diverged|timed?out|(not|non|un)converged|non?convergence")
_STATUS_HEADING = re.compile(r".*status|(trial|run|job|design)?state|exitflag")
_SUCCESS = r"(converged|convergence|success(ful)?|succeeded)"
_SUCCESS_HEADING = re.compile(rf"(.*{_SUCCESS}|(is|run|mesh|solver|result)?(ok|valid|completed?|solved))(flag)?")
_FAILURE_HEADING = re.compile(
    rf"(.*(fail(ed|ure)?|crashed|diverged|not{_SUCCESS}|invalid)|(is|has)?error(message|msg)?)(flag)?"
)
# At the start of a word only, since 'run converged' has these letters too.
_NEGATION = re.compile(r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(non?|un)[\s_-]*(?=conver|succe))")
# What a test of strength finds, as in 'mode of failure' and 'cycles to failure'.
_FINDING_HEADING = re.compile(r".*((mode|type|kind|location|place|point)of|to|at)failure")
_CODE_HEADING = re.compile(r"(exit|return|error)code|exitstatus")
_ANSWERS = re.compile(r"(y/n|yes/no|1/0|0/1)\??$")
_TICKS = ("ok", "o", "✓", "✔", "√")  # beside which an x is a cross, and not itself the tick
_PREDICTION_HEADING = re.compile(r"(is)?(virtual|predicted)")  # modeFRONTIER lists a model's guesses among its results


@dataclass(frozen=True)
class StatusColumn:
    column: int
    heading: str
    success: str = ""
    """The cell that means success, if the user named it. Any other is then a failure."""
    is_remarks: bool = False
    """Whether its heading says nothing, so that only a plain word for failure counts."""

    def read_cell(self, cell: str) -> Ending:
        if self.is_remarks:
            return "failed" if _FAILURE_WORD.fullmatch(fold(cell)) else "unstated"
        heading, ending, flag = _fold_heading(self.heading), _read_word(cell), parse_flag(cell)
        if self.success:
            is_same_number = is_number(cell) and parse_number(cell) == parse_number(self.success)
            if is_same_number or fold(cell) == fold(self.success):
                return "ok"
            return "unfinished" if ending == "unfinished" or not cell else "failed"
        if _PREDICTION_HEADING.fullmatch(heading):
            return "unfinished" if flag else "unstated"
        if _FAILURE_HEADING.fullmatch(heading) or _CODE_HEADING.fullmatch(heading):
            return "unstated" if _is_blank(cell) or flag is False or ending == "ok" else "failed"
        asks_for_success = _SUCCESS_HEADING.fullmatch(heading)
        if flag is not None and (asks_for_success or (len(cell) > 1 and cell.isalpha())):
            return "ok" if flag else "failed"
        if _is_blank(cell):
            return "unfinished" if asks_for_success else "unstated"
        return ending


def find_status_columns(table: DataTable, spare: Iterable[int]) -> list[StatusColumn]:
    found = []
    for column in spare:
        heading, cells = (table.header or [])[column], set(table.cells(column))
        if _heads_status(heading, cells):
            found.append(StatusColumn(column, heading, _find_tick(heading, cells)))
        elif any(_FAILURE_WORD.fullmatch(fold(cell)) for cell in cells if cell[:1].isalpha()) and not table.is_numeric(
            column
        ):
            found.append(StatusColumn(column, heading, is_remarks=True))
    return found


def _find_tick(heading: str, cells: set[str]) -> str:
    """What means success in a column of ticks and crosses, or ''."""
    marks = {fold(cell) for cell in cells if not _is_blank(cell)}
    is_asked = _SUCCESS_HEADING.fullmatch(_fold_heading(heading))
    return next((tick for tick in _TICKS if is_asked and marks == {tick, "x"}), "")


def _heads_status(heading: str, cells: set[str]) -> bool:
    """An error or a convergence may also be a measurement. Whole numbers beside a 0 under `error` are codes."""
    folded = _fold_heading(heading)
    if any(pattern.fullmatch(folded) for pattern in (_STATUS_HEADING, _CODE_HEADING)):
        return True
    if _FINDING_HEADING.fullmatch(folded):
        return False
    if not any(pattern.fullmatch(folded) for pattern in (_SUCCESS_HEADING, _FAILURE_HEADING, _PREDICTION_HEADING)):
        return False
    filled = [cell for cell in cells if not _is_blank(cell)]
    numbers = [number for number in map(parse_number, filled) if number is not None]
    if fold(heading) == "error" and 0 in numbers and all(number.is_integer() for number in numbers):
        return True
    return bool(filled) and all(number in (-1, 0, 1) for number in numbers)


def _fold_heading(heading: str) -> str:
    folded = fold(_NEGATION.sub("not", split_unit(strip_prefix(heading))[0]))
    return _ANSWERS.sub("", folded).strip("<>?")


def _is_blank(cell: str) -> bool:
    return is_missing(cell) or cell.lower() == "nan"


def _read_word(cell: str) -> Ending:
    word = fold(re.sub(r"^\w+\.(?=[A-Z_]+$)", "", cell)).rstrip(".!")  # Python prints an enum as TrialState.COMPLETE
    return next((ending for ending, words in _ENDINGS.items() if words.fullmatch(word)), "unknown")
