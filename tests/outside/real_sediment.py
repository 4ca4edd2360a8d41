"""A real Sediment server of the tests' own, on loopback."""

import json
import secrets
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import httpx

from tests.postgres import free_port
from tests.support import PEERS

COMMAND = PEERS / "sediment" / "bin" / "sediment"


class RealSediment:
    def __init__(self, postgres, folder):
        self.port, self.folder = free_port(), folder
        self.url = f"http://127.0.0.1:{self.port}"
        self.tokens = {kind: secrets.token_hex(24) for kind in ("operator", "ingest", "retrieval")}
        passwords = {role: secrets.token_hex(24) for role in ("migrator", "runtime", "operator")}
        database = postgres.create_database()
        self.databases = {role: postgres.url(database, f"sediment_{role}", word) for role, word in passwords.items()}
        provision = {f"SEDIMENT_{role.upper()}_PASSWORD": word for role, word in passwords.items()}
        self._run("db", "provision", SEDIMENT_BOOTSTRAP_DATABASE_URL=postgres.url(database), **provision)

    @contextmanager
    def serving(self, grant):
        environment = self._environment(
            SEDIMENT_OPERATOR_TOKEN=self.tokens["operator"],
            SEDIMENT_API_BEARER_TOKEN=self.tokens["ingest"],
            SEDIMENT_RETRIEVAL_TOKEN=self.tokens["retrieval"],
            SEDIMENT_RETRIEVAL_SESSION_IDS=json.dumps(grant),
            SEDIMENT_MIGRATOR_DATABASE_URL=self.databases["migrator"],
            SEDIMENT_DATABASE_URL=self.databases["runtime"],
        )
        command = [COMMAND, "server", "--host", "127.0.0.1", "--port", str(self.port), "--root", self.folder / "root"]
        with (
            (self.folder / "server.log").open("w") as log,
            subprocess.Popen(command, env=environment, cwd=self.folder, stdout=log, stderr=log) as process,
        ):
            try:
                self._wait_until_healthy(process)
                yield self
            finally:
                process.terminate()

    def ingest(self, session_id, messages):
        """Captures one call, whose reply is the last of `messages`, and returns its id."""
        response = {"choices": [{"message": messages[-1], "finish_reason": "stop"}]}
        payload = {"model": "demo", "messages": messages[:-1], "response": response}
        body = {"provider": "litellm", "session_id": session_id, "payload": payload}
        return self._ask("/ingest/gateway", "ingest", body)["fact_id"]

    def keyword_items(self, session_id, query):
        body = {"schema_version": 1, "session_id": session_id, "query": query, "max_bytes": 65_536}
        return self._ask("/query/context/selected", "retrieval", body)["items"]

    def references(self, session_id, call_id):
        query = urlencode({"session_id": session_id, "inference_call_id": call_id})
        messages = self._ask(f"/query/context/evidence/manifest?{query}", "retrieval")["messages"]
        return [part["reference"] for message in messages for part in message["parts"]]

    def quarantine(self, call_id):
        database = self.databases["operator"]
        self._run("quarantine", "inference_calls", call_id, "--reason", "test", SEDIMENT_DATABASE_URL=database)

    def _ask(self, path, token, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[token]}", "Content-Type": "application/json"}
        method, content = ("POST", json.dumps(body)) if body else ("GET", None)
        response = httpx.request(
            method, self.url + path, content=content, headers=headers, timeout=120, trust_env=False
        )
        return response.raise_for_status().json()

    def _wait_until_healthy(self, process):
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                return httpx.get(f"{self.url}/health", trust_env=False).raise_for_status()
            time.sleep(0.1)
        raise RuntimeError(f"Sediment did not start:\n{(self.folder / 'server.log').read_text()}")

    def _run(self, *arguments, **variables):
        subprocess.run([COMMAND, *arguments], env=self._environment(**variables), cwd=self.folder, check=True)

    def _environment(self, **variables):
        return {"HOME": str(self.folder), "PATH": "/usr/bin:/bin", "SEDIMENT_ORG_ID": "default", **variables}
