"""Runs in the sandbox: `relay.py SOCKET HOME FILES COMMAND...`.

The sandbox has a loopback of its own, so this copies a port there to the gate's socket. The command finds the
address in GATE_URL, and in place of that word in the FILES that are written to its home.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def accept(listener: socket.socket, gate_path: str) -> None:
    while True:
        client, _ = listener.accept()
        gate = socket.socket(socket.AF_UNIX)
        gate.connect(gate_path)
        for ends in ((client, gate), (gate, client)):
            threading.Thread(target=copy, args=ends, daemon=True).start()


def main() -> int:
    gate_path, home, files, *command = sys.argv[1:]
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=accept, args=(listener, gate_path), daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    for name, content in json.loads(files.replace("GATE_URL", url)).items():
        Path(home, name).parent.mkdir(parents=True, exist_ok=True)
        Path(home, name).write_text(json.dumps(content))
    environment = {"HOME": home, "GATE_URL": url, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    code = subprocess.call(command, env=os.environ | environment)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
