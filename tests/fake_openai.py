"""The scripted model of fake_ollama.py, behind the OpenAI API as llama.cpp has it."""

import json

from tests.fake_ollama import CHARACTERS_PER_TOKEN, FakeOllama, Handler, Reply, said

CONTEXT = 4096


class FakeOpenAI(FakeOllama):
    api = "openai"

    def __init__(self):
        self.slots = None  # what /props tells, if it is there
        self.unknown_fields = {}  # each with the message that refuses it
        super().__init__()
        self.models = {"tiny": ["completion"]}

    @property
    def url(self):
        return f"http://{self.host}/v1"

    def new_handler(self, *arguments):
        return OpenAIHandler(*arguments)


class OpenAIHandler(Handler):
    _content_type = "application/json"

    def do_GET(self):
        if not self._lets_in():
            return
        if self.path == "/v1/models":
            listed = [{"id": name, "meta": {"size": len(name)}} for name in self.fake.models]
            self._send({"data": listed})
        elif self.path == "/props" and self.fake.slots:
            self._send({"total_slots": self.fake.slots})
        else:
            self._send({"error": {"message": "File Not Found"}}, 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refusals = [text for field, text in self.fake.unknown_fields.items() if field in body]
        if not self._lets_in():
            return
        if refusals:
            self._send({"error": {"message": refusals[0]}}, 400)
        elif self.path == "/v1/embeddings":
            self._embed(body["input"])
        elif self.path != "/v1/chat/completions":
            self._send({"error": {"message": "File Not Found"}}, 404)
        elif self._prompt_tokens(body) > CONTEXT:
            error = {"message": "too long", "type": "exceed_context_size_error"}
            self._send({"error": error}, 500)
        else:
            self._chat(body)

    def _prompt_tokens(self, call):
        if any(isinstance(message["content"], list) for message in call["messages"]):
            return 100
        return max(len(said(call)) // CHARACTERS_PER_TOKEN, len(said(call).split()))

    def _embed(self, texts):
        self.fake.embedded += texts
        (vector,) = map(self.fake.embed, texts)
        if isinstance(vector, Reply):
            self._send({"error": {"message": vector.error}}, vector.status)
        else:
            self._send({"data": [{"embedding": vector}], "usage": {"prompt_tokens": 1}})

    def _stream(self, reply):
        if reply.status == 200:
            self._content_type = "text/event-stream"
        super()._stream(reply)

    def _send_head(self, status):
        self.send_response(status)
        self.send_header("Content-Type", self._content_type)
        self.end_headers()

    def _send_part(self, logprobs=None, content=None, thinking=None):
        delta = {"content": content, "reasoning_content": thinking}
        self._send_line({"choices": [{"delta": delta, "logprobs": {"content": logprobs}}]})

    def _send_ending(self, reply):
        if reply.error:
            self._send_line({"error": {"message": reply.error}})
        elif reply.done_reason:
            self._send_line({"choices": [{"delta": {}, "finish_reason": reply.done_reason}]})
            usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": len(reply.chunks)}
            self._send_line({"choices": [], "usage": usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def _send_line(self, value):
        if self._content_type == "text/event-stream":
            self.wfile.write(f": keep-alive\n\ndata: {json.dumps(value)}\n\n".encode())
        else:
            super()._send_line(value)
