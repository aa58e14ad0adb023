"""An OTLP/HTTP collector on a loopback port of its own."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.world import until


class TraceCollector(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/traces"
        self.bodies = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def body_of(self, request):
        """Wait for the trace of a request, and return it as it was sent."""
        (body,) = until(lambda: [body for body in self.bodies if request.encode() in body])
        return body

    def spans_of(self, request):
        trace = ExportTraceServiceRequest.FromString(self.body_of(request))
        return trace.resource_spans[0].scope_spans[0].spans


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass
