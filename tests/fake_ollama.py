"""A scripted model behind Ollama's HTTP API, on a loopback port of its own."""

import json
import math
import select
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import zip_longest

CHARACTERS_PER_TOKEN = 4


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
    chances: tuple = ()  # for each chunk, the chance of each token that might have stood there


def said(call):
    """All the messages of a chat request, as one text."""
    return "\n".join(message["content"] for message in call["messages"])


class FakeOllama:
    """A test sets `script`, `embed` and `models`, and then looks at what was asked."""

    api = "ollama"

    def __init__(self, port=0):
        self.authorization = None  # the header that every request must then have
        # From a chat request's body to a Reply, to text, or to a value to send as JSON.
        self.script = lambda call: "4"
        # From a text to its vector, or to a Reply with an error.
        self.embed = lambda text: [1.0, 0.0]
        self.models = {"tiny:latest": ["completion"]}  # with their capabilities

        self.calls = []  # the bodies of chat requests
        self.embedded = []  # texts
        self.pulls = []  # names of models
        self.hang_ups = []  # the times at which a client left in mid-reply
        self.under_way = 0
        self.most_under_way = 0
        self.mutex = threading.Lock()

        self.port = port
        self._placeholder = None
        self.start()

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"http://{self.host}"

    def new_handler(self, *arguments):
        return Handler(*arguments)

    def play(self, *replies):
        """Give these replies in turn, and the last one from then on."""
        queue = list(replies)
        self.script = lambda call: queue.pop(0) if len(queue) > 1 else queue[0]

    def start(self):
        if self._placeholder:
            self._placeholder.close()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), self.new_handler)
        self._server.fake = self
        self.port = self._server.server_address[1]
        poll_seconds = 0.01
        threading.Thread(
            target=self._server.serve_forever, args=[poll_seconds], daemon=True
        ).start()

    def stop(self):
        """Refuse connections, but keep the port, so that no other test's server can take it."""
        if not self._server:
            return
        self._server.shutdown()
        self._server.server_close()
        self._server = None
        self._placeholder = socket.socket()
        self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._placeholder.bind(("127.0.0.1", self.port))


class Handler(BaseHTTPRequestHandler):
    _is_under_way = False

    @property
    def fake(self):
        return self.server.fake

    def log_message(self, *_):
        pass

    def do_GET(self):
        """The list of models. Each is larger than the one before."""
        if not self._lets_in():
            return
        models = [
            {"model": name, "digest": f"sha-{name}", "size": size}
            for size, name in enumerate(self.fake.models, 1)
        ]
        self._send({"models": models})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self._lets_in():
            return
        name = body["model"]
        tagged = name if ":" in name else f"{name}:latest"
        if self.path == "/api/pull":
            self._pull(name, tagged)
        elif tagged not in self.fake.models:
            self._send({"error": f"model '{name}' not found"}, 404)
        elif self.path == "/api/show":
            self._send({"capabilities": self.fake.models[tagged], "model_info": {}})
        elif self.path == "/api/embed":
            self._embed(body["input"])
        else:
            self._chat(body)

    def _lets_in(self):
        given = self.headers["Authorization"]
        if self.fake.authorization in (None, given):
            return True
        self._send({"error": f"incorrect key provided: {given}"}, 401)
        return False

    def _pull(self, name, tagged):
        self.fake.pulls.append(name)
        if "nonesuch" in name:
            self._send({"error": "pull model manifest: file does not exist"})
            return
        self.fake.models[tagged] = ["embedding" if "mini" in name else "completion"]
        self._send({"status": "pulling layer", "completed": 5, "total": 10})
        self._send_line({"status": "success"})

    def _embed(self, texts):
        self.fake.embedded += texts
        vectors = [self.fake.embed(text) for text in texts]
        refusals = [vector for vector in vectors if isinstance(vector, Reply)]
        if refusals:
            self._send({"error": refusals[0].error}, refusals[0].status)
        else:
            self._send({"embeddings": vectors})

    def _chat(self, call):
        self._call = call
        self._count_in(call)
        try:
            self._stream(_as_reply(self.fake.script(call), call))
        except OSError:
            self.fake.hang_ups.append(time.monotonic())
        finally:
            self._count_out()

    def _count_in(self, call):
        with self.fake.mutex:
            self._is_under_way = True
            self.fake.calls.append(call)
            self.fake.under_way += 1
            self.fake.most_under_way = max(self.fake.most_under_way, self.fake.under_way)

    def _count_out(self):
        with self.fake.mutex:
            if self._is_under_way:
                self._is_under_way = False
                self.fake.under_way -= 1

    def _stream(self, reply):
        while reply.gate and not reply.gate.is_set():
            self._raise_if_client_leaves(within=0.01)
        self._send_head(reply.status)
        if reply.thinking:
            self._send_part(thinking=reply.thinking)
        if reply.status == 200:
            for chunk, chances in zip_longest(reply.chunks, reply.chances):
                self._send_part(self._logprobs(chunk, chances), content=chunk)
        while reply.endless:
            self._send_part(content="more ")
            self._raise_if_client_leaves(within=0.02)

        self._count_out()  # now, since the client may begin its next call once it has the last line
        self._send_ending(reply)

    def _logprobs(self, chunk, chances):
        if not (chances and self._call.get("logprobs")):
            return None
        top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
        return [{"token": chunk, "logprob": math.log(chances[chunk]), "top_logprobs": top}]

    def _send_ending(self, reply):
        if reply.error:
            self._send_line({"error": reply.error})
        elif reply.done_reason:
            ending = {
                "message": {"role": "assistant", "content": ""},
                "done": True,
                "done_reason": reply.done_reason,
                "eval_count": len(reply.chunks),
                "prompt_eval_count": reply.prompt_tokens,
            }
            self._send_line(ending)

    def _raise_if_client_leaves(self, within):
        readable, _, _ = select.select([self.connection], [], [], within)
        if readable:
            raise ConnectionResetError

    def _send(self, value, status=200):
        self._send_head(status)
        self._send_line(value)

    def _send_head(self, status):
        self.send_response(status)
        self.send_header("Content-Type", "application/x-ndjson")
        self.end_headers()

    def _send_part(self, logprobs=None, **message):
        part = {"message": {"role": "assistant", **message}, "done": False, "logprobs": logprobs}
        self._send_line(part)

    def _send_line(self, value):
        self.wfile.write(json.dumps(value).encode() + b"\n")


def _as_reply(scripted, call):
    """What the script gave, unless the call's prompt is too long and may not be cut."""
    may_not_cut = call.get("truncate") is False
    if may_not_cut and len(said(call)) / CHARACTERS_PER_TOKEN > call["options"]["num_ctx"]:
        return Reply(status=400, error="the input length exceeds the context length")
    if isinstance(scripted, Reply):
        return scripted
    if isinstance(scripted, str):
        return Reply((scripted,))
    return Reply((json.dumps(scripted),))
