"""The designs and results of a manual run."""

from typing import Any
from uuid import UUID

from ninja import Query, Router
from pydantic import Field

from optserver.api import evaluations
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import TAKES_FILE, Answer, Page, Paging, body_chunks, gives_file, page_of
from optserver.core.experiment import Experiment
from optserver.core.schema import Table
from optserver.core.variables import Choice
from optserver.formats.grid import gather
from optserver.runs import experiments
from optserver.teams.models import Role
from optserver.transfer import sheets
from optserver.transfer.downloads import Download

router = Router(tags=["manual runs"])


class EnteredResult(Table):
    id: int | None = Field(None, description="Of its evaluation; without it, an experiment of your own design")
    design: dict[str, Choice] = Field({}, description="The variables that you set otherwise than suggested")
    outputs: dict[str, Any] = {}
    failure: str = Field("", description="Why the experiment failed, if it did")
    note: str = Field("", max_length=10_000)


class EnteredResults(Table):
    results: list[EnteredResult]
    correct: bool = Field(False, description="Whether they may replace results that the run has")


class ReceiptAnswer(Answer):
    entered: list[int]
    corrected: list[int]
    unchanged: list[int] = Field(description="The run already had these very results")
    warnings: list[str]


@router.get("runs/{uuid:run_id}/suggestions", response=Page[evaluations.EvaluationAnswer])
def list_suggestions(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The designs that wait for a result. New ones come a moment after results are entered."""
    run = member_run(request, run_id)
    numbers = experiments.find_waiting(run).values_list("number", flat=True)
    return page_of(numbers, paging, lambda page: evaluations.described(run, page))


@router.post("runs/{uuid:run_id}/results", response=ReceiptAnswer)
def enter_results(request: UserRequest, run_id: UUID, body: EnteredResults) -> experiments.Receipt:
    """Saves all of them or none. Sending the same results again changes nothing."""
    run = member_run(request, run_id, Role.EDITOR)
    done = [Experiment(each.id, each.design, each.outputs, each.failure, each.note) for each in body.results]
    return experiments.enter_results(run, done, request.user, body.correct)


@router.delete("runs/{uuid:run_id}/results/{int:number}", response={204: None})
def take_back_result(request: UserRequest, run_id: UUID, number: int) -> None:
    """The evaluation waits for a result again. What was entered stays among its attempts."""
    experiments.take_back_result(member_run(request, run_id, Role.EDITOR), number, request.user)


@router.get("runs/{uuid:run_id}/sheet.csv", openapi_extra=gives_file("text/csv"))
def get_sheet_as_csv(request: UserRequest, run_id: UUID) -> Download:
    """The designs that wait for a result, as a table to fill in."""
    return sheets.download_sheet(member_run(request, run_id), ".csv")


@router.get("runs/{uuid:run_id}/sheet.xlsx", openapi_extra=gives_file())
def get_sheet_as_workbook(request: UserRequest, run_id: UUID) -> Download:
    """The same, for a spreadsheet program."""
    return sheets.download_sheet(member_run(request, run_id), ".xlsx")


@router.post("runs/{uuid:run_id}/sheet", response=ReceiptAnswer, openapi_extra=TAKES_FILE)
def enter_sheet(request: UserRequest, run_id: UUID, correct: bool = False) -> experiments.Receipt:
    """Saves the rows that are filled in, all or none. With `correct`, they may replace results that the run has."""
    run = member_run(request, run_id, Role.EDITOR)
    return sheets.enter_sheet(run, gather(body_chunks(request)), request.user, correct)
