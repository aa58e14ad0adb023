"""A strategy that has the model rewrite one small module, given its test."""

import re

import multidraft


def patch(percept, context, prompt):
    """Drafts a plan that overwrites the module which the request names. It repairs no plan."""
    named = re.search(r"\w+\.py", context.request.text)
    if context.progress or not named:
        return None
    path = named[0]
    reply = context.ask(_question(path, prompt, context), max_tokens=300)
    code = _code_in(reply)
    if code is None:
        return None
    content = code.strip().replace("${", "$${") + "\n"  # in a plan, ${ starts a reference
    args = {"path": path, "content": content}
    step = {"id": "patch", "goal": f"mend {path}", "tool": "file_write", "args": args}
    return multidraft.Plan.from_dict({"steps": [step], "answer": f"{path} is mended"})


def _question(path, prompt, context):
    source = context.call("file_read", {"path": path})
    test = context.call("file_read", {"path": f"test_{path}"})
    question = f"This test fails:\n```python\n{test}```\n\n"
    question += f"The code has a bug:\n```python\n{source}```\n{prompt}"
    for _, reason in context.rejected:
        question += f"\nAn earlier patch was rejected: {reason}"
    return f"{question} Reply with the code alone."


def _code_in(reply):
    """The first fenced block that defines a function. A reply with no fence is one block."""
    blocks = re.findall(r"(?s)```(?:python)?\n(.*?)```", reply) or [reply]
    for block in blocks:
        if "def " in block:
            return block
    return None
