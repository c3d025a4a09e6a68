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
    "failed": re.compile(r"(fail|err|crash|diverge|timed?out|invalid|nok|unsuccessful|(not?|un)(conver|succe|ok)).*"),
    "unfinished": re.compile(r"running|queued|waiting|pending|candidate|staged|pruned|abandoned|.*stopped|cancell?ed"),
}
_STATUS_HEADING = re.compile(r".*status|(trial|run|job|design)?state|exitflag")
_SUCCESS_HEADING = re.compile(r".*(converged|convergence|success(ful)?|succeeded)|(is)?(ok|valid|completed?|solved)")
_FAILURE_HEADING = re.compile(r".*(fail(ed|ure)?|crashed|diverged|notconverged|invalid)|(is|has)?error(message|msg)?")
_CODE_HEADING = re.compile(r"(exit|return|error)code|exitstatus")
_PREDICTION_HEADING = re.compile(r"(is)?(virtual|predicted)")  # modeFRONTIER lists a model's guesses among its results


@dataclass(frozen=True)
class StatusColumn:
    column: int
    heading: str
    success: str = ""
    """The cell that means success, if the user named it. Any other is then a failure."""

    def read_cell(self, cell: str) -> Ending:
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
    headings = table.header or []
    return [StatusColumn(k, headings[k]) for k in spare if _is_status(_fold_heading(headings[k]), table.cells(k))]


def _is_status(heading: str, column: list[str]) -> bool:
    """By its heading, unless it holds measurements, as an error or a convergence may; or by its words alone."""
    if _STATUS_HEADING.fullmatch(heading) or _CODE_HEADING.fullmatch(heading):
        return True
    cells = {cell for cell in set(column) if not is_missing(cell)}
    if any(pattern.fullmatch(heading) for pattern in (_SUCCESS_HEADING, _FAILURE_HEADING, _PREDICTION_HEADING)):
        return bool(cells) and all(cell in FLAGS or not is_number(cell) for cell in cells)
    return all(_read_word(cell) != "unknown" for cell in cells) and "failed" in map(_read_word, cells)


def _fold_heading(heading: str) -> str:
    return fold(heading).strip("<>?")


def _read_word(cell: str) -> Ending:
    word = fold(re.sub(r"^\w+\.(?=[A-Z_]+$)", "", cell)).rstrip(".!")  # Python prints an enum as TrialState.COMPLETE
    return next((ending for ending, words in _ENDINGS.items() if words.fullmatch(word)), "unknown")
