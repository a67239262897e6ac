"""Banks sat in the background. Each job is a run folder, with its upload and record beside it."""

import re
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, Literal

from pydantic import BaseModel, PrivateAttr, ValidationError

from serve import limits
from serve.answers import check_size
from serve.classroom import Classroom, Stopped
from serve.refusals import Refusal, full, refusal_of
from serve.replica import JOB
from simulee.analysis.anchors import Anchors, match
from simulee.errors import SimuleeError
from simulee.files import write_atomically, writing
from simulee.folders import Folder
from simulee.items import Bank, KeyStyle, read_bank
from simulee.runs import RunFolder
from simulee.simulation import as_bank, check_some_answered
from simulee.stores import remove_folder

MOST_STARTS = 3  # that were cut short by the service's death, of which the job may be the cause
_SHOWN = 100  # skipped questions. run.json has them all

Upload = tuple[str, BinaryIO]  # a file's name and content


class JobsFolder(Folder):
    RECORD, KIND, OPTION = "jobs.json", "a service's jobs", "--jobs"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_live(self) -> bool:
        return self in (Status.QUEUED, Status.RUNNING)


class Reading(BaseModel):
    """How to read the bank, where it leaves a doubt."""

    keys: KeyStyle = KeyStyle.AUTO
    format: str | None = None
    columns: dict[str, str | int | list[str | int]] | None = None
    ignore_media: bool = False


class Progress(BaseModel):
    done: int = 0
    total: int = 0
    unit: str = "items"


class Job(BaseModel):
    format_version: Literal[1] = 1
    id: str
    bank: str
    anchors: str | None = None
    reading: Reading
    created: float
    status: Status = Status.QUEUED
    progress: Progress = Progress()
    error: str | None = None
    items: int = 0
    skipped: int = 0
    problems: list[str] = []
    starts: int = 0
    _changing: threading.Lock = PrivateAttr(default_factory=threading.Lock)


class Jobs:
    def __init__(self, folder: JobsFolder, classroom: Classroom) -> None:
        """Unfinished jobs go on from where they were."""
        folder.update()
        self._root, self._classroom = folder.path, classroom
        self._threads = ThreadPoolExecutor(limits.JOBS_AT_ONCE)
        self._runs: dict[str, tuple[Future, threading.Event]] = {}
        self._adding = threading.Lock()  # so that one upload is in memory at a time
        found = []
        for upload in list(self._root.glob("uploads/*/")):
            if not (record := upload / "job.json").exists():  # killed as it was added or deleted
                remove_folder(upload)
                continue
            with suppress(ValidationError):
                found.append(Job.model_validate_json(record.read_bytes()))
        self._jobs = {job.id: job for job in sorted(found, key=lambda job: job.created)}
        for job in self._jobs.values():
            if job.status.is_live and job.starts >= MOST_STARTS:
                self._save(job, Status.FAILED, "the service kept stopping while this job ran.")
            elif job.status.is_live:
                self._queue(job)

    def all(self) -> list[Job]:
        """The newest first."""
        return list(self._jobs.values())[::-1]

    def get(self, id: str) -> Job:
        if job := self._jobs.get(id):
            return job
        raise Refusal(404, "job_not_found", f"there is no job {id!r:.60}.")

    def run_folder(self, id: str) -> Path:
        job = self.get(id)
        if job.status.is_live or not RunFolder(self._root / id).record.get("finished"):
            raise Refusal(409, "job_unfinished", f"the job is {job.status}, and has no results.")
        return self._root / id

    def add(self, bank: Upload, anchors: Upload | None, reading: Reading) -> Job:
        """Whatever can be seen to be wrong without a model is refused now."""
        names: dict = {"bank": _safe(bank[0]), "anchors": anchors and _safe(anchors[0])}
        job = Job(id=secrets.token_hex(8), reading=reading, created=time.time(), **names)
        with self._adding:
            self._check_room()
            try:
                for role, upload in ("bank", bank), ("anchors", anchors):
                    if upload:
                        self._store(self._uploads(job) / role / names[role], upload[1].read())
                self._describe(job)
                self._queue(job)
            except Exception as error:
                remove_folder(self._uploads(job))
                refusal = refusal_of(error)
                raise Refusal(refusal.status, refusal.code, self._told(job, refusal)) from None
            self._jobs[job.id] = job
        return job

    def cancel(self, id: str) -> Job:
        with self._holding(id) as job:
            self._halt(job)
            if job.status.is_live:
                self._save(job, Status.CANCELLED)
        return job

    def resume(self, id: str) -> Job:
        with self._holding(id) as job:
            if not job.status.is_live:
                self._check_room()
                job.starts = 0
                self._queue(job)
        return job

    def delete(self, id: str) -> None:
        with self._holding(id) as job:
            self._halt(job)
            remove_folder(self._root / job.id)
            remove_folder(self._uploads(job))  # last, so that nothing is left that no job names
            del self._jobs[id]

    @contextmanager
    def _holding(self, id: str) -> Iterator[Job]:
        with self.get(id)._changing:
            yield self.get(id)  # unless it has been deleted meanwhile

    def close(self) -> None:
        for _, stop in list(self._runs.values()):
            stop.set()
        self._threads.shutdown(cancel_futures=True)

    def _check_room(self) -> None:
        if sum(job.status.is_live for job in self.all()) >= limits.JOBS_UNFINISHED:
            raise full(f"{limits.JOBS_UNFINISHED} jobs are unfinished.")

    def _describe(self, job: Job) -> None:
        bank, anchors = self._inputs(job)
        check_size(
            bank := as_bank(bank),
            self._classroom.population,
            limits.JOB_ITEMS,
            limits.JOB_RESPONSES,
        )
        if anchors:
            match(anchors, bank.items)
        skipped = [f"Skipped {entry.where}: {entry.reason}." for entry in bank.skipped[:_SHOWN]]
        job.items, job.skipped, job.problems = (
            len(bank),
            len(bank.skipped),
            [*skipped, *bank.warnings],
        )
        job.progress = Progress(total=len(bank))

    def _inputs(self, job: Job) -> tuple[Bank, Anchors | None]:
        folder = self._uploads(job)
        bank = read_bank(folder / "bank" / job.bank, **job.reading.model_dump())
        return bank, Anchors(folder / "anchors" / job.anchors) if job.anchors else None

    def _queue(self, job: Job) -> None:
        self._save(job, Status.QUEUED)
        stop = threading.Event()
        self._runs[job.id] = self._threads.submit(self._run, job, stop), stop

    def _halt(self, job: Job) -> None:
        if run := self._runs.pop(job.id, None):
            future, stop = run
            stop.set()
            if not future.cancel():
                wait([future])

    def _run(self, job: Job, stop: threading.Event) -> None:
        def tell(done: float, total: int, unit: str) -> None:
            job.progress = Progress(done=int(done), total=total, unit=unit)

        try:
            job.starts += 1
            self._save(job, Status.RUNNING)
            (bank, anchors), population = self._inputs(job), self._classroom.population
            out = self._root / job.id
            run = self._classroom.sit(
                bank, population, out, JOB, stop, anchors=anchors, progress=tell
            )
            tell(len(bank), len(bank), "items")
            check_some_answered(run)
            self._save(job, Status.FINISHED)
        except Stopped:
            job.starts = 0
            self._save(job, Status.QUEUED)
        except Exception as error:
            self._save(job, Status.FAILED, self._told(job, refusal_of(error)))

    def _save(self, job: Job, status: Status, error: str | None = None) -> None:
        job.error, job.status = error, status
        self._store(self._uploads(job) / "job.json", job.model_dump_json(indent=2).encode())

    def _uploads(self, job: Job) -> Path:
        return self._root / "uploads" / job.id

    def _told(self, job: Job, error: SimuleeError) -> str:
        """A caller knows its files by their own names."""
        told = re.sub(rf"{re.escape(str(self._uploads(job)))}.(bank|anchors).", "", str(error))
        told = told.replace("choose another --out", "submit the bank again")
        return told.replace(str(self._root / job.id), "the job's folder")

    @staticmethod
    def _store(file: Path, content: bytes) -> None:
        with writing(file):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, content)


def _safe(name: str) -> str:
    """Only the last part of a name, and only what is harmless in a path. Its ending is kept."""
    return re.sub(r"[^\w. -]", "_", PureWindowsPath(name).name)[-60:].strip(". ") or "bank"
