"""A webhook to try delivery with, which prints each change once: python receiver.py PORT"""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

seen: set[str] = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Idempotency-Key"] not in seen:
            seen.add(self.headers["Idempotency-Key"])
            print(body.decode(), flush=True)
        self.send_response(204)
        self.end_headers()

    def log_request(self, *_: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
