"""Which columns of a table of results say how each evaluation ended, and what their cells mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from optserver.formats.cells import FLAGS, fold, is_missing, is_number, parse_number
from optserver.formats.data_table import DataTable

Ending = Literal["ok", "failed", "unfinished", "unknown", "unstated"]

# An infeasible design has a result. A pruned one has a value too, but not a final one.
_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "ok": re.compile(r"ok|completed?|done|finished|success(ful)?|succeeded|converged|pass(ed)?|(in)?feasible|uptodate"),
    "failed": re.compile(
        r"(fail|err|crash|kill|abort|diverge|timed?out|invalid|nok|unsuccessful|(not?|un)(conver|succe|ok)).*"
    ),
    "unfinished": re.compile(r"running|queued|waiting|pending|candidate|staged|pruned|abandoned|.*stopped|cancell?ed"),
}
_FAILURE_WORD = re.compile(r"fail(ed|ure)?|error|crash(ed)?|diverged|timed?out|(not|un)converged|noconvergence")
_STATUS_HEADING = re.compile(r".*status|(trial|run|job|design)?state|exitflag")
_SUCCESS_HEADING = re.compile(
    r".*(converged|convergence|success(ful)?|succeeded)|(is|run|mesh|solver|result)?(ok|valid|completed?|solved)"
)
_FAILURE_HEADING = re.compile(r".*(fail(ed|ure)?|crashed|diverged|notconverged|invalid)|(is|has)?error(message|msg)?")
_CODE_HEADING = re.compile(r"(exit|return|error)code|exitstatus")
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
        heading, ending, flag = _fold_heading(self.heading), _read_word(cell), FLAGS.get(cell.lower())
        if self.success:
            is_same_number = is_number(cell) and parse_number(cell) == parse_number(self.success)
            if is_same_number or fold(cell) == fold(self.success):
                return "ok"
            return "unfinished" if ending == "unfinished" or not cell else "failed"
        if _PREDICTION_HEADING.fullmatch(heading):
            return "unfinished" if flag else "unstated"
        if _FAILURE_HEADING.fullmatch(heading) or _CODE_HEADING.fullmatch(heading):
            return "unstated" if is_missing(cell) or flag is False or ending == "ok" else "failed"
        asks_for_success = _SUCCESS_HEADING.fullmatch(heading)
        if flag is not None and (asks_for_success or (len(cell) > 1 and cell.isalpha())):
            return "ok" if flag else "failed"
        if is_missing(cell):
            return "unfinished" if asks_for_success else "unstated"
        return ending


def find_status_columns(table: DataTable, spare: Iterable[int]) -> list[StatusColumn]:
    found = []
    for column in spare:
        heading, cells = (table.header or [])[column], set(table.cells(column))
        if _heads_status(_fold_heading(heading), cells):
            found.append(StatusColumn(column, heading))
        elif any(_FAILURE_WORD.fullmatch(fold(cell)) for cell in cells if cell[:1].isalpha()) and not table.is_numeric(
            column
        ):
            found.append(StatusColumn(column, heading, is_remarks=True))
    return found


def _heads_status(heading: str, cells: set[str]) -> bool:
    """An error or a convergence may also be a measurement."""
    if any(pattern.fullmatch(heading) for pattern in (_STATUS_HEADING, _CODE_HEADING)):
        return True
    is_question = any(
        pattern.fullmatch(heading) for pattern in (_SUCCESS_HEADING, _FAILURE_HEADING, _PREDICTION_HEADING)
    )
    return (
        is_question and not all(map(is_missing, cells)) and all(cell in FLAGS or not is_number(cell) for cell in cells)
    )


def _fold_heading(heading: str) -> str:
    return fold(heading).strip("<>?")


def _read_word(cell: str) -> Ending:
    word = fold(re.sub(r"^\w+\.(?=[A-Z_]+$)", "", cell)).rstrip(".!")  # Python prints an enum as TrialState.COMPLETE
    return next((ending for ending, words in _ENDINGS.items() if words.fullmatch(word)), "unknown")
