"""A server that drops connections on which no request is being served. Uvicorn keeps them while bytes trickle."""

import time
from typing import Any

import uvicorn

KEEP_ALIVE_SECONDS = 75
"""Longer than clients and load balancers keep a connection, so that it is never closed under a request."""
_MAX_IDLE = 512
"""Half of the usual limit on open files."""


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._idle_since: dict[tuple[Any, Any], float] = {}
        """By connection and its latest request, oldest first."""

    async def on_tick(self, counter: int) -> bool:
        now, connections = time.monotonic(), self.server_state.connections
        idle = {(each, getattr(each, "cycle", None)): now for each in connections if _is_idle(each)}
        earlier = {key: since for key, since in self._idle_since.items() if key in idle}
        self._idle_since = earlier | idle | earlier
        for position, ((connection, _), since) in enumerate(self._idle_since.items()):
            if position < len(idle) - _MAX_IDLE or now - since > KEEP_ALIVE_SECONDS:
                connection.transport.abort()
        return await super().on_tick(counter)


def _is_idle(connection: Any) -> bool:
    return connection.cycle is None or connection.cycle.response_complete or connection.transport.is_closing()
