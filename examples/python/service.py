"""An HTTP service that implements a Rondo function in Python, using only the standard library.

    python3 examples/python/service.py
    rondo worker --function count-words --concurrency 4 --url http://127.0.0.1:8080/run
    rondo submit count-words '{"text": "to be or not to be"}' --wait

Add "busy": true to the payload to cause a retry, or "seconds": 60 to leave time for `rondo task cancel`.
"""

import json
import os
import select
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class CountWordsHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not isinstance(payload, dict) or not isinstance(payload.get("text"), str):
            self.send_text(422, "payload.text must be a string")  # 422 is not retried
        elif payload.get("busy") and self.headers["Rondo-Attempt"] == "1":
            self.send_text(503, "busy", {"Retry-After": "2"})
        elif self.wait_for_disconnect(payload.get("seconds", 0)):
            self.log_message("task %s was cancelled or timed out", self.headers["Rondo-Task-Id"])
        else:
            self.send_text(200, json.dumps(Counter(payload["text"].split())))

    def wait_for_disconnect(self, timeout_seconds: float) -> bool:
        """Return True if the worker closes the connection within timeout_seconds.

        The worker does so when the task is cancelled or times out. After the request body has been read, the socket
        becomes readable only when it is closed.
        """
        readable, _, _ = select.select([self.connection], [], [], timeout_seconds)
        return bool(readable)

    def send_text(self, status: int, text: str, headers: dict[str, str] | None = None) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8080"))), CountWordsHandler).serve_forever()
