"""A scripted model that answers each narrowed question so as to make the calls that it is given."""

import json

from tests.fake_ollama import Reply


def asked_for(call):
    """The last field of the reply's schema: "tool", "calls", "expression" or "answer"."""
    fields = list((call.get("format") or {}).get("properties", ()))
    return fields[-1] if fields else None


def tools_offered(call):
    return call["format"]["properties"]["tool"]["enum"]


def arguments_offered(call):
    """The schema of each argument in a question for arguments."""
    return call["format"]["properties"]["calls"]["items"]["properties"]


def choosing(chances):
    """The reply that takes the likeliest tool, with the chance of each."""
    tokens = {f'{name}"}}': chance for name, chance in chances.items()}
    start = '{"tool":"'
    return Reply((start, max(tokens, key=tokens.get)), chances=({start: 1.0}, tokens))


def calling(*calls, answer="done"):
    """A script. Each call is a tool's name, and then the arguments of each call of it."""
    pending = list(calls)

    def script(call):
        match asked_for(call):
            case "tool":
                return {"tool": pending[0][0] if pending else "none"}
            case "calls":
                is_follow_up = call["format"]["properties"]["calls"]["minItems"] == 0
                return {"calls": [] if is_follow_up else list(pending.pop(0)[1:])}
            case "expression":
                return pending.pop(0)[1]
            case "answer":
                return {"answer": answer}
        return answer if isinstance(answer, str) else json.dumps(answer)

    return script


def summing(expression):
    return "calculator", {"expression": expression}
