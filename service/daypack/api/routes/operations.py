"""Health and metrics."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from sqlalchemy import select

from daypack.api.inputs import ThisCall
from daypack.store.schema import sessions

router = APIRouter(tags=["Operations"])


class Health(BaseModel, frozen=True):
    status: Literal["ok"] = "ok"


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": []})
def check_health(call: ThisCall) -> Health:
    """200 when the database answers. It needs no token."""
    with call.service.database.reading() as connection:
        connection.execute(select(sessions.c.id).limit(1)).all()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(call: ThisCall) -> Response:
    """This replica's, in Prometheus's text format. Any token may read them."""
    return Response(generate_latest(call.service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def open_docs() -> Response:
    return RedirectResponse("docs")
