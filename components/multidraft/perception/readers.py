"""The built-in readers of text. They pass on a PDF or an image."""

from multidraft import Context, Percept, Request

RESTATE = (
    "Restate the user's message as one clear request. Keep every name and number. Do not answer it."
)
RESTATED = (
    ("hey so 3 boxes, 8 pens in each.. total?", "How many pens are in 3 boxes of 8 pens each?"),
    ("I forget which city is the capital of Peru", "What is the capital of Peru?"),
)


def verbatim(request: Request, context: Context) -> Percept | None:
    """The input as it is."""
    return None if request.media else Percept(request.text, raw=request.text)


def intent(request: Request, context: Context) -> Percept | None:
    """The model's restatement of what the input asks for."""
    if request.media:
        return None
    messages = [{"role": "system", "content": RESTATE}]
    for message, restated in RESTATED:
        messages += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": restated},
        ]
    restatement = context.ask([*messages, {"role": "user", "content": request.text}])
    return Percept(restatement, intent=restatement)
