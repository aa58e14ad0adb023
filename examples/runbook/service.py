"""The small service. It answers on a free loopback port, which it names in service.json."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HEALTH = {"status": "ok", "pid": os.getpid(), "key": sys.argv[1]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(HEALTH).encode())


server = HTTPServer(("127.0.0.1", 0), Handler)
Path("service.new").write_text(json.dumps({"port": server.server_port}))
Path("service.new").replace("service.json")
server.serve_forever()
