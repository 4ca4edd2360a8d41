"""Health and metrics."""

from typing import Literal

from anyio.to_thread import run_sync
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from daypack.api.inputs import ThisCall

router = APIRouter(tags=["Operations"])


class Health(BaseModel, frozen=True):
    status: Literal["ok"] = "ok"


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": []})
async def check_health(call: ThisCall) -> Health:
    """200 when the database can be written. It needs no token."""
    await call.service.health.require()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(call: ThisCall) -> Response:
    """This replica's, in Prometheus's text format. Any token may read them."""
    text = await run_sync(generate_latest, call.service.metrics.registry, limiter=call.service.unadmitted)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def open_docs() -> Response:
    return RedirectResponse("docs")
