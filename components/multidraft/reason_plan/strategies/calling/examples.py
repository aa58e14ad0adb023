"""The exchanges that a model is shown before any question about tools. The tools are made up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.memory.episode import Episode
from multidraft.reason_plan.strategies.calling import manners
from multidraft.reason_plan.strategies.calling.choosing import NONE
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.manners import DIRECTLY, Manner, compact
from multidraft.reason_plan.strategies.wording import RESULT_BYTES, Exchange


def _tool(name: str, description: str, optional: str = "", **about: str) -> ToolInfo:
    properties = {argument: {"description": text} for argument, text in about.items()}
    required = [argument for argument in about if argument != optional]
    return ToolInfo(
        name, description, {"properties": properties, "required": required}, "read", True
    )


FORECAST = _tool(
    "forecast",
    "Get the forecast for a city.",
    optional="scale",
    city="The city.",
    days="How many days ahead.",
    scale="Celsius or Fahrenheit.",
)
SHIP = _tool(
    "ship_parcel",
    "Ship a parcel.",
    optional="mode",
    origin="Where it starts.",
    destination="Where it goes.",
    weight="In kilograms.",
    mode="The means of transport.",
)
PAINT = _tool(
    "paint_needed",
    "Work out the paint for a wall.",
    optional="coats",
    area="The area of the wall.",
    coats="How many coats.",
)
TEXT = _tool("send_text", "Send a text message.", to="Who gets it.", message="What it says.")
POPULATION = _tool("population", "Count the people in a city.")

RAIN = "Will it rain in Rome over the next 3 days?"
RAIN_CALL = Call("a", FORECAST, {"city": "Rome", "days": 3})
PASS_ON = "Text Nora the forecast for Rome for the next 3 days."


def built_in(manner: Manner) -> list[Exchange]:
    """They are few, since a long prompt slows every token.

    The first are the same in every manner, so that competing voices share a prompt's start.
    """
    dry = replace(RAIN_CALL, result="dry")
    return [
        _choosing("Who founded Lyon?", [], [POPULATION], NONE),
        _choosing(RAIN, [], [SHIP, FORECAST], FORECAST.name),
        _choosing("Tell Nora that the parcel has come.", [], [SHIP, TEXT, PAINT], TEXT.name),
        Exchange(manners.which_answer(RAIN, [dry]), compact({"answer": "No, it will be dry."})),
        _filling(
            manner,
            "Send a 2 kg parcel from Oslo to Bergen, and one of 7.5 kg from Lima to Cusco, "
            "both by air.",
            SHIP,
            {
                "2 kg from Oslo to Bergen by air": _parcel("Oslo", "Bergen", 2),
                "7.5 kg from Lima to Cusco by air": _parcel("Lima", "Cusco", 7.5),
            },
        ),
        _filling(manner, RAIN, FORECAST, {"rain in Rome over the next 3 days": RAIN_CALL.args}),
        _filling(
            manner,
            "How much paint for walls of 12, 20 and 35 square metres?",
            PAINT,
            {f"a wall of {area}": {"area": area} for area in (12, 20, 35)},
        ),
    ]


def after_a_call() -> list[Exchange]:
    """Of using a result, and of stopping."""
    passed_on = Call("b", TEXT, {"to": "Nora", "message": "${a}"})
    return [
        _choosing(PASS_ON, [RAIN_CALL], [TEXT, FORECAST], TEXT.name),
        _filling(DIRECTLY, PASS_ON, TEXT, {"": passed_on.args}, [RAIN_CALL]),
        _choosing(PASS_ON, [RAIN_CALL, passed_on], [TEXT, FORECAST], NONE),
    ]


def recalled(manner: Manner, tool: ToolInfo, episodes: Sequence[Episode]) -> list[Exchange]:
    """This tool's calls in like requests whose plans were proved, with the most similar last."""
    shown = []
    for episode in reversed(episodes):
        steps = (episode.plan or {}).get("steps", ())
        calls = [step.get("args", {}) for step in steps if step.get("tool") == tool.name]
        if not calls or references.names(calls):
            continue
        example = _filling(manner, episode.text, tool, {compact(args): args for args in calls})
        if len(example.given) + len(example.reply) < RESULT_BYTES:
            shown.append(example)
    return shown


def _filling(
    manner: Manner,
    request: str,
    tool: ToolInfo,
    calls: dict[str, dict[str, Any]],
    made: Sequence[Call] = (),
) -> Exchange:
    """`calls` has the arguments for each case."""
    reply = manner.reply(tool, list(calls.values()), list(calls))
    return Exchange(manners.which_arguments(request, made, tool), reply)


def _parcel(origin: str, destination: str, weight: float) -> dict[str, Any]:
    return {"origin": origin, "destination": destination, "weight": weight, "mode": "air"}


def _choosing(request: str, made: list[Call], tools: list[ToolInfo], chosen: str) -> Exchange:
    return Exchange(manners.which_tool(request, made, tools, none=True), compact({"tool": chosen}))
