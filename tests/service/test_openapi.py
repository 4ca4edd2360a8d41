"""The OpenAPI page, its examples, and requests generated from its schema."""

import json
import re
import subprocess
import sys

from tests.service.support import ok, running, store


def test_the_page_needs_nothing_from_the_internet(local):
    addresses = re.findall(r"""(?:src|href|url)[=:] ?["']([^"']+)""", local.get("/").text)
    assert len(addresses) >= 3
    for address in addresses:
        assert address.startswith("/") and local.get(address).status_code == 200


def test_the_document_explains_the_fields_of_a_grant(local):
    fields = ok(local.get("/openapi.json"))["components"]["schemas"]["Grant"]["properties"]
    assert all(field["description"] for field in fields.values())


def test_the_examples_succeed(local):
    def examples(described):
        named = [example["value"] for example in described.get("examples", {}).values()]
        return [described["example"]] if "example" in described else named

    paths = ok(local.get("/openapi.json"))["paths"]
    # The others need an id from an earlier answer.
    operations = [
        (path, method) for path in paths for method in paths[path] if not re.search("receipt_id|token_id", path)
    ]
    session = "/v1/sessions/{session_id}"
    operations.sort(key=lambda operation: {(session, "put"): -1, (session, "delete"): 1}.get(operation, 0))
    for path, method in operations:
        operation = paths[path][method]
        given = {each["name"]: value for each in operation.get("parameters", []) for value in examples(each)}
        url = path.format(session_id=given.pop("session_id", None))
        content = operation.get("requestBody", {}).get("content", {})
        bodies = [
            {"json" if "json" in kind else "content": body} for kind in content for body in examples(content[kind])
        ]
        assert bodies or not content, path
        for body in bodies or [{}]:
            assert local.request(method, url, params=given, **body).is_success, (method, path, body)


def test_schemathesis_finds_no_5xx(tmp_path, database_url):
    with running(tmp_path / "log", DAYPACK_DATABASE_URL=database_url) as (_, url, api):
        store(api, "shop-1")
        checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
        options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "15", "--seed", "1"]
        result = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options],
            env={"HOME": str(tmp_path)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    statuses = [json.loads(line).get("status", 0) for line in (tmp_path / "log").read_text().splitlines()]
    assert len(statuses) > 150 and max(statuses) < 500
