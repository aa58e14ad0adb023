"""A strategy that has the model rewrite one small module, given its test."""

import re

import multidraft


def patch(percept, context, prompt):
    if context.progress or not (named := re.search(r"\w+\.py", context.request.text)):
        return None
    source, test = (
        context.call("file_read", {"path": start + named[0]}) for start in ("", "test_")
    )
    asked = f"This test fails:\n```python\n{test}```\n\n"
    asked += f"The code has a bug:\n```python\n{source}```\n{prompt}"
    for _, reason in context.rejected:
        asked += f"\nAn earlier patch was rejected: {reason}"
    reply = context.ask(f"{asked} Reply with the code alone.", max_tokens=300)
    blocks = re.findall(r"(?s)```(?:python)?\n(.*?)```", reply) or [reply]
    if not (code := next((each for each in blocks if "def " in each), None)):
        return None
    args = {"path": named[0], "content": code.strip().replace("${", "$${") + "\n"}
    step = {"id": "patch", "goal": f"mend {named[0]}", "tool": "file_write", "args": args}
    return multidraft.Plan.from_dict({"steps": [step], "answer": f"{named[0]} is mended"})
