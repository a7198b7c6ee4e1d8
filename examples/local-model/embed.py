"""Serve all-MiniLM-L6-v2 as an OpenAI-compatible /v1/embeddings endpoint, on loopback."""

import argparse
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256
MAX_REQUEST_BYTES = 8 << 20


class Model:
    """A sentence-transformers model in ONNX form, with mean pooling."""

    def __init__(self, folder: Path, threads: int) -> None:
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        tokenizer.padding = None
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(
            str(folder / "onnx" / "model.onnx"), options
        )

    def embed(self, text: str) -> list[float]:
        # One text at a time: on a CPU, padding a batch costs more than batching saves.
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self.session.run(None, inputs)[0][0].mean(axis=0)
        return [float(value) for value in mean / np.linalg.norm(mean)]


def handler_for(model: Model) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path != "/v1/embeddings":
                self.reply(
                    HTTPStatus.NOT_FOUND,
                    {"error": {"message": "the only path is /v1/embeddings"}},
                )
                return
            try:
                texts = self.read_texts()
            except (ValueError, KeyError, TypeError):
                message = (
                    "send JSON, up to 8 MB, whose input is a text or a list of texts"
                )
                self.reply(HTTPStatus.BAD_REQUEST, {"error": {"message": message}})
                return
            data = [
                {"object": "embedding", "index": i, "embedding": model.embed(t)}
                for i, t in enumerate(texts)
            ]
            self.reply(HTTPStatus.OK, {"object": "list", "data": data})

        def read_texts(self) -> list[str]:
            size = int(self.headers["Content-Length"])
            if not 0 <= size <= MAX_REQUEST_BYTES:
                raise ValueError(size)
            given = json.loads(self.rfile.read(size))["input"]
            texts = given if isinstance(given, list) else [given]
            if not all(isinstance(text, str) for text in texts):
                raise TypeError(given)
            return texts

        def reply(self, status: HTTPStatus, value: object) -> None:
            body = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Handler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds tokenizer.json and onnx/model.onnx"
    )
    parser.add_argument("--port", type=int, default=8081, help="0 picks a free one")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    for name in ("tokenizer.json", "onnx/model.onnx"):
        if not (args.folder / name).is_file():
            parser.error(f"{args.folder / name} is missing: download the model first")
    server = HTTPServer(
        ("127.0.0.1", args.port), handler_for(Model(args.folder, args.threads))
    )
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
