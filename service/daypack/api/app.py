"""The routes, put together behind the gate."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NoReturn

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from daypack import __version__
from daypack.api import examples
from daypack.api.call import Service
from daypack.api.capacity import ADMIN_REQUESTS
from daypack.api.guard import RequestGuard
from daypack.api.problems import PROBLEM_JSON, BadHttp
from daypack.api.routes import admin, compactions, envelopes, operations, receipts, sessions
from daypack.http_schema import IN_WORDS, Problem
from daypack_selectors.refusal import Refusal

_DESCRIPTION = (
    "Packs a coding agent's old session into a small verbatim envelope for the next one. "
    "Every failure is an RFC 9457 problem with a `reason`, a `detail` and a `receipt`. "
    f"The examples share the session `{examples.SESSION_ID}`, so try Put Session before those that name it."
)
_SPARE_THREADS = 8


def create_app(service: Service, *, on_loopback: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Requests that wait for a selector must leave threads for the others, and for health checks.
        current_default_thread_limiter().total_tokens = service.settings.max_requests + ADMIN_REQUESTS + _SPARE_THREADS
        with service.upkeep.running():
            yield

    app = FastAPIOffline(
        title="Daypack",
        description=_DESCRIPTION,
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        responses={"default": {"model": Problem, "description": "A refusal"}},
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"tryItOutEnabled": True, "defaultModelsExpandDepth": 0},
        exception_handlers={HTTPException: _refuse_route, RequestValidationError: _refuse_input},
    )
    for routes in (envelopes, compactions, sessions, receipts, admin, operations):
        app.include_router(routes.router)
    app.add_middleware(RequestGuard, service=service, on_loopback=on_loopback)
    describe_routes = app.openapi
    # FastAPI's way to extend the document. It is built when first asked for.
    app.openapi = cache(lambda: _with_gate(describe_routes()))  # type: ignore[method-assign]
    return app


def _with_gate(schema: dict[str, Any]) -> dict[str, Any]:
    """What the gate adds to every route, which FastAPI cannot see."""
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}, {}]
    for path in schema["paths"].values():
        for operation in path.values():
            refusal = operation["responses"]["default"]
            refusal["content"] = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return schema


async def _refuse_route(request: Request, error: HTTPException) -> NoReturn:
    if error.status_code == 404:
        raise Refusal("not_found", "There is no such route. /docs lists them.")
    headers = error.headers
    # Starlette names only the first of a path's methods.
    if methods := request.app.openapi()["paths"].get(getattr(request.scope.get("route"), "path", None)):
        headers = {"Allow": ", ".join(methods).upper()}
    raise BadHttp(error.status_code, f"{error.detail}.", headers)


async def _refuse_input(request: Request, error: RequestValidationError) -> NoReturn:
    raise Refusal("invalid_request", f"{'; '.join(map(_fault, error.errors()[:3]))}.")


def _fault(error: dict[str, Any]) -> str:
    # The offending value is not repeated: it may be history text.
    place = ".".join(str(step)[:40] for step in error["loc"])
    rule = IN_WORDS.get(error.get("ctx", {}).get("pattern"))
    return f"{place}: must be {rule}" if rule else f"{place}: {error['msg'].removeprefix('Value error, ')}"
