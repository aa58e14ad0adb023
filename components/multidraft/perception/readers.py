"""The built-in readers. Whatever they make of an input, the log keeps the original."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from multidraft import Context, InputError, Percept, Request
from multidraft.formats.patterns import Pattern
from multidraft.formats.traits import declare
from multidraft.perception import documents, focus

RESTATE = (
    "Restate the user's message as one clear request. Keep every name and number. Do not answer it."
)
RESTATED = (
    ("hey so 3 boxes, 8 pens in each.. total?", "How many pens are in 3 boxes of 8 pens each?"),
    ("I forget which city is the capital of Peru", "What is the capital of Peru?"),
)
TRANSCRIBE = "Write out all the text in this image, line by line, and nothing else."


@declare(uses_model=False)
def verbatim(request: Request, context: Context) -> Percept:
    """The input as it is."""
    if request.media:
        raise InputError(f'{request.name} is {request.media}, not text. Use reader = "document".')
    return Percept(request.text, raw=request.text)


@declare(uses_model=False)
def document(request: Request, context: Context, *, language: str = "eng") -> Percept:
    """Text as it is, a PDF's text, or an image by OCR."""
    text = documents.text_of(request, partial(documents.ocr, language=language))
    return Percept(text, raw=text)


@declare(uses_model=True)
def vision(request: Request, context: Context, *, prompt: str = TRANSCRIBE) -> Percept:
    """As `document`, but the model reads the images."""

    def transcribe(image: bytes) -> str:
        return str(context.ask([{"role": "user", "content": prompt, "images": [image]}]))

    text = documents.text_of(request, transcribe)
    return Percept(text, raw=text)


def _validate_excerpt(keep: tuple[str, ...] = (), **other_options: object) -> None:
    for pattern in keep:
        Pattern(pattern)


@declare(uses_model=False, validate=_validate_excerpt)
def excerpt(
    request: Request,
    context: Context,
    *,
    characters: Annotated[int, Meta(ge=20)] = 2000,
    about: str | None = None,
    head: Annotated[int, Meta(ge=0)] = 0,
    keep: tuple[str, ...] = (),
    language: str = "eng",
) -> Percept:
    """The parts of a document that bear on its question, or on `about`."""
    text = document(request, context, language=language).text
    task = f"{context.task.instruction or ''} {context.form}"
    return Percept(focus.excerpt_of(text, characters, about, head, keep, task))


@declare(uses_model=True)
def intent(request: Request, context: Context) -> Percept:
    """The model's restatement of what the input asks for."""
    messages = [{"role": "system", "content": RESTATE}]
    for message, restated in RESTATED:
        messages += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": restated},
        ]
    text = document(request, context).text
    restatement = context.ask([*messages, {"role": "user", "content": text}])
    return Percept(restatement, intent=restatement)
