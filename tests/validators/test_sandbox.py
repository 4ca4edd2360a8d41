import os
import select
import socket
import subprocess
import sys
import sysconfig

import pytest

from daypack_validators.sandbox import PYTHON, Sandbox, SandboxError, check_isolation
from tests.support import ROOT


def output(sandbox, *arguments):
    finished = subprocess.run(sandbox.command(*arguments), capture_output=True, text=True, timeout=60)
    return finished.stdout + finished.stderr


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "no bwrap on PATH"),
        ("echo 'No permissions to create a namespace' >&2; exit 1", "cannot start .* No permissions"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "does not isolate: the network is shared"),
    ],
)
def test_a_missing_broken_or_idle_bubblewrap_is_noticed(tmp_path, monkeypatch, script, cause):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=cause):
        check_isolation()


@pytest.mark.peer
def test_a_bound_unix_socket_is_the_only_way_out(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(tmp_path / "s"))
        unix.listen()
        program = (
            "import socket\n"
            f"print(socket.socket().connect_ex({tcp.getsockname()}) == 0)\n"
            "print(socket.socket(socket.AF_UNIX).connect_ex('/run/gate.sock') == 0)"
        )
        assert output(Sandbox(writable={"/run/gate.sock": tmp_path / "s"}), PYTHON, "-c", program) == "False\nTrue\n"


@pytest.mark.peer
def test_no_process_inside_has_the_callers_environment(monkeypatch):
    monkeypatch.setenv("DAYPACK_KEY", "dummy")
    seen = output(Sandbox(environment={"GIVEN": "yes"}), "sh", "-c", "cat /proc/[0-9]*/environ")
    assert "GIVEN=yes" in seen
    assert "DAYPACK_KEY" not in seen


@pytest.mark.peer
def test_only_writable_binds_can_be_written(tmp_path):
    sandbox = Sandbox(read_only={"/given": tmp_path}, writable={"/own": tmp_path})
    assert "Read-only file system" in output(sandbox, "touch", "/given/a", "/own/b")
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


@pytest.mark.peer
def test_a_hidden_folder_looks_empty_within_a_visible_one():
    family = ROOT / "fixtures" / "tasks" / "late-fee"
    sandbox = Sandbox(read_only={"/family": family}, hidden=[family / "hidden", family / "hidden" / "mutants"])
    assert output(sandbox, "find", "/family", "-name", "*.py") == "/family/workspace/fees.py\n"


@pytest.mark.peer
def test_neither_installed_packages_nor_the_checkout_are_visible():
    packages = [sysconfig.get_path("purelib", vars={"base": prefix}) for prefix in (sys.prefix, sys.base_prefix)]
    program = "import glob, sys; print([glob.glob(folder + '/*') for folder in sys.argv[1:]])"
    assert output(Sandbox(), PYTHON, "-c", program, *packages, str(ROOT)) == "[[], [], []]\n"


@pytest.mark.peer
def test_it_dies_with_its_parent():
    command = Sandbox().command("sh", "-c", "sleep 120 & echo started; wait")
    parent = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *command]
    with subprocess.Popen(parent, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.kill()
        # The pipe ends only when every process that holds it has gone.
        assert select.select([process.stdout], [], [], 60)[0]
        assert os.read(process.stdout.fileno(), 1) == b""
