"""Calls a gateway through common clients, with their defaults: python calls.py URL TOKEN

It runs in an environment of its own, and prints what each call gave as one JSON object.
"""

import datetime
import decimal
import json
import sys

import instructor
import litellm
import openai
import pydantic
from langchain_openai import ChatOpenAI

URL, TOKEN = sys.argv[1:]
TEXT = "Alder\n3 March 2025\n12.50"
MESSAGES = [{"role": "user", "content": TEXT}]


class Bill(pydantic.BaseModel):
    day: datetime.date
    total: decimal.Decimal


client = openai.OpenAI(base_url=URL, api_key=TOKEN)
patched = instructor.from_openai(client)
chat = ChatOpenAI(base_url=URL, api_key=TOKEN, model="job")
responding = ChatOpenAI(base_url=URL, api_key=TOKEN, model="job", use_responses_api=True)
for_litellm = {"model": "openai/job", "api_base": URL, "api_key": TOKEN}


def last(parts):
    return list(parts)[-1]


def read(text):
    return Bill.model_validate_json(text)


CALLS = {
    "instructor": lambda: patched.create(model="job", messages=MESSAGES, response_model=Bill),
    "instructor, from a provider": lambda: instructor.from_provider(
        "openai/job", base_url=URL, api_key=TOKEN
    ).create(messages=MESSAGES, response_model=Bill),
    "instructor, streamed": lambda: last(
        patched.create_partial(model="job", messages=MESSAGES, response_model=Bill, strict=False)
    ),
    "instructor, by responses": lambda: instructor.from_openai(
        client, mode=instructor.Mode.RESPONSES_TOOLS
    ).responses.create(model="job", input=TEXT, response_model=Bill),
    "LangChain, structured": lambda: chat.with_structured_output(Bill).invoke(TEXT),
    "LangChain, by a function": lambda: chat.with_structured_output(
        Bill, method="function_calling"
    ).invoke(TEXT),
    "LangChain, by responses": lambda: responding.with_structured_output(Bill).invoke(TEXT),
    "LiteLLM, structured": lambda: read(
        litellm.completion(messages=MESSAGES, response_format=Bill, **for_litellm)
        .choices[0]
        .message.content
    ),
    "OpenAI, parsed": lambda: (
        client.responses.parse(model="job", input=TEXT, text_format=Bill).output_parsed
    ),
}
TEXT_CALLS = {
    "LangChain": lambda: chat.invoke(TEXT).text,
    "LangChain, with a tool": lambda: chat.bind_tools([Bill]).invoke(TEXT, stop=["\nUser"]).text,
    "LangChain, streamed": lambda: "".join(part.text for part in chat.stream(TEXT)),
    "LangChain, streamed responses": lambda: "".join(part.text for part in responding.stream(TEXT)),
    "LiteLLM": lambda: (
        litellm.completion(messages=MESSAGES, **for_litellm).choices[0].message.content
    ),
    "LiteLLM, streamed": lambda: "".join(
        part.choices[0].delta.content or ""
        for part in litellm.completion(messages=MESSAGES, stream=True, **for_litellm)
    ),
    "LiteLLM, responses": lambda: litellm.responses(input=TEXT, **for_litellm).output_text,
}

typed = {name: call().model_dump(mode="json") for name, call in CALLS.items()}
texts = {name: json.loads(call()) for name, call in TEXT_CALLS.items()}
print(json.dumps({"typed": typed, "texts": texts}))
