"""The form in which a caller wants its answer: as text, as JSON, or as a call of its function."""

import json
from dataclasses import dataclass
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.schemas import Schema, check_schema, violation
from multidraft.formats.views import unviewable, viewed
from multidraft.gateway.openai_api.messages import unsupported
from multidraft.gateway.responses import Refusal
from multidraft.story.result import Result
from multidraft.topology import Task


@dataclass(frozen=True)
class AnswerForm:
    task: Task
    is_json: bool = False
    schema: Schema | None = None  # the caller's
    function: str | None = None  # whose arguments the answer is to be
    stops: tuple[str, ...] = ()

    @property
    def added_schema(self) -> Schema | None:
        """A caller may give a task a schema, but not replace one: the checks rely on it."""
        if self.task.schema or not self.is_json:
            return None
        return {"type": "object"} if self.schema is None else self.schema

    def text_of(self, result: Result) -> str:
        """Raises a Refusal if the request has no answer in this form."""
        if result.state != "done":
            code = "no_answer" if result.error else "cancelled"
            cause = result.error or "it was cancelled"
            raise Refusal(502, code, f"{cause} (request {result.request})")
        if self.is_json:
            return json.dumps(self._as_wanted(result), ensure_ascii=False)
        if not isinstance(result.answer, str):  # a stop would only break it
            return as_text(result.answer)
        text = result.answer
        ends = [text.index(stop) for stop in self.stops if stop and stop in text]
        return text[: min(ends, default=None)]

    def _as_wanted(self, result: Result) -> Any:
        if self.schema is None:
            return result.answer
        own = self.task.schema or self.schema
        answer = viewed(result.answer, self.schema, own, self.task.conventions)
        if own != self.schema and (problem := violation(answer, self.schema)):
            message = f"the answer does not fit your schema: {problem} (request {result.request})"
            raise Refusal(502, "no_answer", message)
        return answer


def form_for_format(task: Task, wanted: dict[str, Any], param: str) -> AnswerForm:
    match wanted:
        case {"type": "json_object"}:
            return AnswerForm(task, is_json=True)
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}} | {
            "type": "json_schema",
            "schema": dict(schema),
        }:
            return AnswerForm(task, True, _checked(schema, task, param))
    if wanted.get("type", "text") != "text":
        raise unsupported(param, "a format with no JSON Schema")
    return AnswerForm(task)


def form_for_tools(task: Task, tools: list[dict[str, Any]], choice: Any) -> AnswerForm | None:
    """None where the tools are only offered. An answer in words is then a fair reply."""
    if choice in (None, "auto", "none"):
        return None
    functions = [_function_in(tool) for tool in tools]
    if choice != "required":
        name = _function_in(choice).get("name") if isinstance(choice, dict) else None
        functions = [function for function in functions if function.get("name") == name]
    match functions:
        case [{"name": str(name), "parameters": dict(schema)}]:
            return AnswerForm(task, True, _checked(schema, task, "tools"), name)
    raise unsupported("tool_choice", "a choice that is not of one function with parameters")


def _function_in(tool: dict[str, Any]) -> dict[str, Any]:
    """Chat completions nest what responses have at the top."""
    nested = tool.get("function")
    return nested if isinstance(nested, dict) else tool


def _checked(schema: Schema, task: Task, param: str) -> Schema:
    try:
        check_schema(schema, param)
    except InputError as error:
        raise Refusal(400, "invalid_request", str(error), param) from None
    if task.schema and (problem := unviewable(schema, task.schema)):
        message = f"that is another schema than the topology's own: {problem}. Change yours."
        raise Refusal(400, "unsupported_parameter", message, param)
    return schema
