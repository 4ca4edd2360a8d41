# /// script
# requires-python = ">=3.11"
# dependencies = ["torch>=2.4", "transformers>=4.45"]
# ///
"""Serves a real cross-encoder on loopback, with llama.cpp's `/rerank` wire shape and token counts.

uv run benchmarks/rerank_server.py --port 8077
DAYPACK_RERANK_URL=http://127.0.0.1:8077/rerank daypack pack --arm rerank
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Reranker:
    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self._model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()

    def rerank(self, query: str, documents: list[str]) -> dict[str, Any]:
        # A pair at a time: on a CPU, padding costs more than batching saves.
        pairs = [self._tokenizer(query, text, truncation=True, return_tensors="pt") for text in documents]
        with torch.inference_mode():
            scores = [self._model(**pair).logits.item() for pair in pairs]
        tokens = sum(pair["input_ids"].numel() for pair in pairs)
        best_first = sorted(range(len(scores)), key=lambda index: -scores[index])
        return {
            "model": MODEL,
            "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
            "results": [{"index": index, "relevance_score": scores[index]} for index in best_first],
        }


class Handler(BaseHTTPRequestHandler):
    reranker: Reranker

    def do_GET(self) -> None:
        self._answer(200, {"model": MODEL})

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = self.reranker.rerank(request["query"], request["documents"])
        except (ValueError, KeyError, TypeError):
            self._answer(400, {"error": "Send JSON with `query`, a string, and `documents`, a list of strings."})
        else:
            self._answer(200, answer)

    def _answer(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=8077, help="0 picks a free one")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    Handler.reranker = Reranker()
    with HTTPServer(("127.0.0.1", options.port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/rerank", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
