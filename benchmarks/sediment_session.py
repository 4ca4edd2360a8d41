"""Packs a long session from a real Sediment server, and prints what each purpose took.

.ci/install-peers && python -m benchmarks.sediment_session
"""

import os
import tempfile
import time
from pathlib import Path

import daypack
from tests.outside.real_sediment import RealSediment
from tests.outside.support import ledger_bytes, wiretap
from tests.postgres import running_postgres

PARTS = 1000
CALLS = 100


def main() -> None:
    messages = [
        {"role": "assistant" if n % 2 else "user", "content": " ".join(f"w{n}x{word}" for word in range(50))}
        for n in range(PARTS)
    ]
    with (
        running_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        RealSediment(postgres, Path(folder)).serving(["long"]) as server,
        wiretap(server.port) as (url, wire),
    ):
        for call in range(1, CALLS + 1):
            server.ingest("long", messages[: call * PARTS // CALLS])
        os.environ.update(DAYPACK_SEDIMENT_URL=url, DAYPACK_SEDIMENT_TOKEN=server.tokens["retrieval"])
        started, cpu_before = time.perf_counter(), time.process_time()
        receipt = daypack.pack(daypack.load("sediment:long")).receipt
        elapsed, cpu = time.perf_counter() - started, time.process_time() - cpu_before

    print(
        f"{receipt.occurrences:,} occurrences, {len(receipt.selected)} packed, warnings: {receipt.sources[0].warnings}"
    )
    print(f"{elapsed:.0f} s in all; Daypack and the relay used {cpu:.1f} s of CPU")
    print(f"The ledger equals the wire: {ledger_bytes(receipt) == wire}")
    for purpose in dict.fromkeys(exchange.purpose for exchange in receipt.ledger):
        exchanges = [exchange for exchange in receipt.ledger if exchange.purpose == purpose]
        size, seconds = sum(e.response_bytes for e in exchanges), sum(e.seconds for e in exchanges)
        print(f"{purpose:12} {len(exchanges):3} requests {size:9,} bytes in {seconds:6.1f} s")


if __name__ == "__main__":
    main()
