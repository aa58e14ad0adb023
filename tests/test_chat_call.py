"""How a call to the chat API becomes a request's text and terms."""

import pytest

from multidraft.gateway.openai_api.chat_call import read_chat_call
from multidraft.gateway.responses import Refusal
from multidraft.topology import Topology
from multidraft.topology.spec import Task

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
IMAGE = {"type": "image_url", "image_url": {"url": "x"}}


def message(role, content):
    return {"role": role, "content": content}


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}


def function(name, parameters=CITY):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def read(task_schema=None, **keys):
    topology = Topology(name="job", folder=".", task=Task(schema=task_schema))
    return read_chat_call({"model": "job", "messages": [message("user", "q")], **keys}, topology)


def test_the_last_user_messages_are_the_text_and_earlier_turns_the_history():
    call = read(
        messages=[
            message("user", "1+1"),
            message("assistant", "2"),
            message("user", "Twice"),
            message("user", [{"type": "text", "text": "that?"}]),
        ]
    )
    assert call.conversation.text == "Twice\n\nthat?"
    assert call.terms.history == (("1+1", "2"),)


def test_system_and_developer_messages_are_the_instruction():
    messages = [message("system", "Be kind."), message("user", "q"), message("developer", "Go.")]
    assert read(messages=messages).terms.instruction == "Be kind.\nGo."


def test_sampling_keys_are_named_as_ignored():
    assert read(temperature=0, seed=None, max_tokens=5).ignored == ["temperature", "max_tokens"]


def test_an_unsupported_key_that_asks_for_nothing_is_taken():
    assert read(n=1, tools=[], stop=None, tool_choice="none").conversation.text == "q"


@pytest.mark.parametrize(
    ("keys", "param"),
    [
        ({"n": 2}, "n"),
        ({"tools": [function("f"), function("g")], "tool_choice": "required"}, "tool_choice"),
        ({"tools": [function("f")], "tool_choice": function("g")}, "tool_choice"),
        ({"function_call": {"name": "f"}}, "function_call"),
        ({"logprobs": True}, "logprobs"),
        ({"guided_regex": "a+"}, "guided_regex"),
        ({"messages": [message("user", [IMAGE])]}, "messages[0].content"),
        ({"messages": [message("tool", "4")]}, "messages[0]"),
        ({"messages": [message("user", "1+1"), message("assistant", "2")]}, "messages"),
        ({"response_format": schema_format({"$ref": "other.json"})}, "response_format"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(keys, param):
    with pytest.raises(Refusal) as raised:
        read(**keys)
    assert raised.value.status == 400
    assert raised.value.param == param


@pytest.mark.parametrize(
    ("task_schema", "response_format", "added"),
    [
        (None, schema_format(CITY), CITY),
        (None, {"type": "json_object"}, {"type": "object"}),
        (CITY, schema_format(CITY), None),
        (CITY, {"type": "json_object"}, None),
    ],
)
def test_a_response_format_adds_a_schema_to_a_task_with_none(task_schema, response_format, added):
    call = read(task_schema, response_format=response_format)
    assert call.terms.schema == added
    assert call.form.is_json


def test_a_response_format_cannot_replace_the_schema_of_the_task():
    with pytest.raises(Refusal, match="another schema than the topology's own"):
        read(CITY, response_format=schema_format({"type": "number"}))


def test_offered_tools_and_keys_that_change_nothing_are_named_as_ignored():
    call = read(tools=[function("f")], top_k=40, parallel_tool_calls=False)
    assert call.ignored == ["top_k", "parallel_tool_calls", "tools"]
    assert call.terms.schema is None


@pytest.mark.parametrize("choice", ["required", function("f")])
def test_a_function_that_must_be_called_gives_the_schema(choice):
    call = read(tools=[function("f")], tool_choice=choice)
    assert (call.form.function, call.terms.schema) == ("f", CITY)


def test_a_clients_objection_to_a_call_does_not_become_the_input():
    called = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    messages = [message("user", "In Lima"), called, message("tool", "city is too short")]
    call = read(messages=messages, tools=[function("f")], tool_choice="required")
    assert call.conversation.text == "In Lima"
    assert call.terms.instruction == "An earlier answer got this reply: city is too short"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"town": {"type": "string"}}, 'the job has no field "town", only city'),
        ({"city": {"type": "number"}}, '"city" is of the type string in the job'),
    ],
)
def test_a_schema_that_the_job_cannot_fill_is_refused_by_its_field(fields, cause):
    with pytest.raises(Refusal, match=cause):
        read(CITY, response_format=schema_format({"type": "object", "properties": fields}))


def test_a_file_comes_as_a_data_url():
    file = {"filename": "a.txt", "file_data": "data:text/plain;base64,TGltYQ=="}
    call = read(messages=[message("user", [{"type": "file", "file": file}])])
    assert call.conversation.file == ("a.txt", b"Lima")
