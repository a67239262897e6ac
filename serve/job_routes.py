"""Jobs over HTTP."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import Json

from serve.conversation import Strict
from serve.jobs import Job, Jobs, Reading, Upload
from serve.refusals import Refusal
from simulee.report import PAGE
from simulee.runs import load_run
from simulee.runs.outputs import RECORD, read_record

# A report is made of a caller's text, so it is given no share in this site.
_APART = {"Content-Security-Policy": "sandbox allow-scripts"}


class Submission(Reading, Strict):
    bank: UploadFile
    anchors: UploadFile | None = None
    columns: Json[dict[str, str | int | list[str | int]]] | None = None


def routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])

    @router.post("", status_code=202)
    def submit(given: Annotated[Submission, Form(media_type="multipart/form-data")]) -> Job:
        """Have the class sit a bank, in any format that simulee reads."""
        reading = Reading(**{name: getattr(given, name) for name in Reading.model_fields})
        return jobs.add(
            _upload(given.bank), _upload(given.anchors) if given.anchors else None, reading
        )

    @router.get("")
    async def list_jobs() -> dict[str, list[Job]]:
        """The newest first."""
        return {"data": jobs.all()}

    @router.get("/{id}")
    async def get_job(id: str) -> Job:
        """Its status and progress."""
        return jobs.get(id)

    @router.post("/{id}/cancel")
    def cancel(id: str) -> Job:
        """Stop it. Finished items are kept."""
        return jobs.cancel(id)

    @router.post("/{id}/resume")
    def resume(id: str) -> Job:
        """Go on with one that was cancelled or failed, or try its failed items again."""
        return jobs.resume(id)

    @router.get("/{id}/results")
    def results(id: str) -> dict[str, Any]:
        """The rows of items.csv, each student's accuracy, and the names of the run's files."""
        run = load_run(jobs.run_folder(id))
        tables = {"items": run.items.to_dicts(), "students": run.students.to_dicts()}
        return tables | {"counts": run.record["counts"], "files": [*run.record["written"], RECORD]}

    @router.get("/{id}/report", response_class=FileResponse)
    def report(id: str) -> Response:
        """The report, as one page."""
        return FileResponse(jobs.run_folder(id) / PAGE, headers=_APART)

    @router.get("/{id}/files/{name}", response_class=FileResponse)
    def download(id: str, name: str) -> Response:
        """One of the run's files, such as report.xlsx or responses.parquet."""
        if name not in (names := [*read_record(folder := jobs.run_folder(id))["written"], RECORD]):
            raise Refusal(404, "file_not_found", f"a run's files are {', '.join(names)}.")
        return FileResponse(folder / name, filename=name, headers=_APART)

    @router.delete("/{id}", status_code=204)
    def delete(id: str) -> None:
        """Stop it, and remove its bank and results."""
        jobs.delete(id)

    return router


def _upload(file: UploadFile) -> Upload:
    return file.filename or "", file.file
