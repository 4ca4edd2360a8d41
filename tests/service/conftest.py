import json
import threading
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import NullPool, create_engine
from starlette.testclient import TestClient

from daypack.api.app import create_app
from daypack.api.call import Service
from daypack.api.settings import ServiceSettings
from tests.outside.support import raw_server
from tests.postgres import running_postgres
from tests.service.support import ADMIN_TOKEN, bearer


@pytest.fixture(scope="package")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.peer)])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/data/service.db"
    server = request.getfixturevalue("postgres")
    # Emptying one database is far quicker than making one for each test.
    engine = create_engine(url := server.url("postgres"), poolclass=NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture
def start_on():
    """Starts a replica in this process, and gives a client that is its admin."""
    with ExitStack() as stack:

        def start(database_url, admin_token=ADMIN_TOKEN, on_loopback=True, **settings):
            service = Service(ServiceSettings(database_url=database_url, admin_token=admin_token, **settings))
            stack.enter_context(closing(service.database))
            app = create_app(service, on_loopback=on_loopback)
            headers = bearer(admin_token) if admin_token else {}
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:8765", headers=headers))

        yield start


@pytest.fixture
def start(start_on, database_url):
    return lambda **settings: start_on(database_url, **settings)


@pytest.fixture
def api(start):
    return start()


@pytest.fixture
def local(start_on, tmp_path):
    """As `daypack serve` is with no settings. For what does not depend on the database."""
    return start_on(f"sqlite:///{tmp_path}/local.db", admin_token=None)


class Selector:
    """A mock reranker on loopback, which counts what it is asked."""

    def __init__(self):
        self.calls, self.status, self.scores_all = 0, 200, True
        self.may_answer = threading.Event()
        self.may_answer.set()

    def respond(self, first_line, head, body):
        self.calls += 1
        assert self.may_answer.wait(60)
        count = len(json.loads(body)["documents"]) if self.scores_all else 0
        results = [{"index": index, "relevance_score": index} for index in range(count)]
        usage = {"usage": {"total_tokens": 100}} if self.status == 200 else {}
        answer = json.dumps({"model": "mock-reranker", "results": results, **usage}).encode()
        yield b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (self.status, len(answer), answer)


@pytest.fixture
def selector(monkeypatch):
    mock = Selector()
    with raw_server(mock.respond) as url:
        monkeypatch.setenv("DAYPACK_RERANK_URL", f"{url}/rerank")
        yield mock
        mock.may_answer.set()
