"""The front: every route, in a process that holds no model, so it answers while they load."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from jinja2 import Environment, PackageLoader, StrictUndefined
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from ray.serve.handle import DeploymentHandle

from serve import answers, chat, job_routes
from serve.classroom import Classroom
from serve.guard import KEY, Guard, key_hash, own_key
from serve.jobs import Jobs, JobsFolder, Status
from serve.metrics import Metrics
from serve.ports import keep_to_node
from serve.refusals import Failure, handle_errors
from serve.replicas import Replicas
from simulee.errors import SimuleeError
from simulee.models.bound import Located
from simulee.students.population import Population

READY_SECONDS = 3
HANDOVER_SECONDS = 60  # in an update, the old front holds the jobs while its callers finish
# A report shown in a frame inherits this policy, so it must allow that report's own scripts.
_NO_NETWORK = (
    "default-src 'none'; connect-src 'self'; img-src data:; "
    "frame-ancestors 'none'; base-uri about:; form-action 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline' 'unsafe-eval'"
)


@dataclass(frozen=True)
class Settings:
    population: Population
    bounds: tuple[Located, Located]
    jobs: str  # an absolute path, or a URI
    key_hash: bytes | None = field(repr=False)  # None takes the key from the head's environment


class Front:
    async def __init__(self, settings: Settings, pairs: DeploymentHandle) -> None:  # type: ignore[misc]
        keep_to_node()
        self._held, metrics = ExitStack(), Metrics()
        classroom = Classroom(settings.population, settings.bounds, Replicas(pairs, metrics))
        if not (settings.key_hash or own_key()):
            raise SimuleeError(f"the service needs a key. Set {KEY} on the head before Ray starts.")
        folder = self._held.enter_context(JobsFolder.open(settings.jobs, HANDOVER_SECONDS))
        jobs = Jobs(folder, classroom)
        self._held.callback(jobs.close)
        self._app = build(classroom, jobs, metrics, settings.key_hash or key_hash(own_key()))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app

    async def __del__(self) -> None:
        await asyncio.to_thread(self._held.close)


def build(classroom: Classroom, jobs: Jobs, metrics: Metrics, key: bytes) -> FastAPI:
    app = FastAPI(
        title="simulee",
        version=version("simulee"),
        responses={"4XX": {"model": Failure}},
        docs_url=None,  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        telemetry={"exclude": lambda _: True},  # it could export an error that quotes an item
    )
    app.add_middleware(Guard, key_hash=key, metrics=metrics)
    handle_errors(app)
    keyed = [Depends(HTTPBearer(auto_error=False))]  # for the docs. The guard checks it
    for router in (
        chat.routes(classroom, metrics),
        answers.routes(classroom),
        job_routes.routes(jobs),
    ):
        app.include_router(router, dependencies=keyed)
    pages = Environment(loader=PackageLoader("serve"), autoescape=True, undefined=StrictUndefined)

    def page(name: str, **values: object) -> Response:
        headers = {"Content-Security-Policy": _NO_NETWORK, "Referrer-Policy": "no-referrer"}
        return HTMLResponse(pages.get_template(name).render(**values), headers=headers)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return page("page.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return page("docs.html", api=app.openapi())

    @app.get("/health", tags=["Operation"])
    async def health() -> dict[str, str]:
        """Whether the service is up. It needs no key."""
        return {"status": "ok"}

    @app.get("/ready", tags=["Operation"])
    async def ready() -> dict[str, str]:
        """503 unless a replica has its models loaded. It needs no key."""
        await classroom.replicas.ready(READY_SECONDS)
        return {"status": "ready"}

    @app.get("/metrics", tags=["Operation"], dependencies=keyed)
    async def prometheus() -> Response:
        """In Prometheus's text format."""
        for status in Status:
            metrics.jobs.labels(status).set(sum(job.status is status for job in jobs.all()))
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
