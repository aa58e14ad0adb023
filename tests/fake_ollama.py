"""A scripted model behind Ollama's HTTP API, on a loopback port of its own."""

import json
import select
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    chunks: tuple = ("4",)
    status: int = 200
    error: str | None = None  # with status 200, it comes in mid-stream
    done_reason: str | None = "stop"  # None ends the stream without `done`
    thinking: str | None = None
    gate: threading.Event | None = None  # nothing is sent until it is set
    endless: bool = False
    prompt_tokens: int = 10


def said(call):
    return "\n".join(message["content"] for message in call["messages"])


class FakeOllama:
    """`script` maps a chat request's body to a Reply, to text, or to a value to send as JSON."""

    def __init__(self, port=0):
        self.script = lambda call: "4"
        self.models = {"tiny:latest": ["completion"]}
        self.embed, self.embedded = lambda text: [1.0, 0.0], []
        self.calls, self.pulls, self.hang_ups = [], [], []
        self.under_way = self.most_under_way = 0
        self.mutex = threading.Lock()
        self.port, self._placeholder = port, None
        self.start()

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def play(self, *replies):
        """These replies in turn, and the last one from then on."""
        queue = list(replies)
        self.script = lambda call: queue.pop(0) if len(queue) > 1 else queue[0]

    def start(self):
        if self._placeholder:
            self._placeholder.close()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.fake, self.port = self, self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Refuse connections, but keep the port, so that no other test's server can take it."""
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server, self._placeholder = None, socket.socket()
            self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._placeholder.bind(("127.0.0.1", self.port))


class Handler(BaseHTTPRequestHandler):
    counted_out = False

    def log_message(self, *_):
        pass

    def _begin(self, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/x-ndjson")
        self.end_headers()

    def _line(self, value):
        self.wfile.write(json.dumps(value).encode() + b"\n")

    def _send(self, value, status=200):
        self._begin(status)
        self._line(value)

    def do_GET(self):
        models = enumerate(self.server.fake.models, 1)
        self._send({"models": [{"model": m, "digest": f"sha-{m}", "size": n} for n, m in models]})

    def do_POST(self):
        fake = self.server.fake
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = body["model"] if ":" in body["model"] else f"{body['model']}:latest"
        if self.path == "/api/pull":
            fake.pulls.append(body["model"])
            if "nonesuch" in name:
                return self._send({"error": "pull model manifest: file does not exist"})
            fake.models[name] = ["embedding" if "mini" in name else "completion"]
            self._send({"status": "pulling layer", "completed": 5, "total": 10})
            return self._line({"status": "success"})
        if name not in fake.models:
            return self._send({"error": f"model '{body['model']}' not found"}, 404)
        if self.path == "/api/show":
            return self._send({"capabilities": fake.models[name], "model_info": {}})
        if self.path == "/api/embed":
            fake.embedded += body["input"]
            vectors = [fake.embed(text) for text in body["input"]]
            if refusal := next((each for each in vectors if isinstance(each, Reply)), None):
                return self._send({"error": refusal.error}, refusal.status)
            return self._send({"embeddings": vectors})
        with fake.mutex:
            fake.calls.append(body)
            fake.under_way += 1
            fake.most_under_way = max(fake.most_under_way, fake.under_way)
        try:
            self._chat(body, fake.script(body))
        except OSError:
            fake.hang_ups.append(time.monotonic())
        finally:
            with fake.mutex:
                fake.under_way -= not self.counted_out
        return None

    def _count_out(self):
        """Before the last line: the client may begin its next call as soon as it has that."""
        with self.server.fake.mutex:
            self.server.fake.under_way -= 1
            self.counted_out = True

    def _raise_if_gone(self, seconds):
        if select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def _chat(self, body, reply):
        if not isinstance(reply, Reply):
            reply = Reply((reply if isinstance(reply, str) else json.dumps(reply),))
        if len(said(body)) / 4 > body["options"]["num_ctx"] and body.get("truncate") is False:
            reply = Reply(status=400, error="the input length exceeds the context length")
        while reply.gate and not reply.gate.is_set():
            self._raise_if_gone(0.01)
        self._begin(reply.status)
        if reply.thinking:
            self._line(
                {"message": {"role": "assistant", "thinking": reply.thinking}, "done": False}
            )
        for chunk in reply.chunks if reply.status == 200 else ():
            self._line({"message": {"role": "assistant", "content": chunk}, "done": False})
        while reply.endless:
            self._line({"message": {"role": "assistant", "content": "more "}, "done": False})
            self._raise_if_gone(0.02)
        self._count_out()
        if reply.error:
            self._line({"error": reply.error})
        elif reply.done_reason:
            end = {"done": True, "done_reason": reply.done_reason, "eval_count": len(reply.chunks)}
            end["prompt_eval_count"] = reply.prompt_tokens
            self._line({"message": {"role": "assistant", "content": ""}, **end})
