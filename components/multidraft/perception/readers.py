"""The built-in readers. Whatever they make of an input, the log keeps the original."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from multidraft import Context, InputError, Percept, Request
from multidraft.documents.options import EngineName, ReadOptions, WhenToOcr, options_of_reader
from multidraft.formats.document import Document
from multidraft.formats.patterns import Pattern
from multidraft.formats.traits import declare
from multidraft.perception import focus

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


@declare(uses_model=False, reads_markup=True)
def document(
    request: Request,
    context: Context,
    *,
    ocr: WhenToOcr = "auto",
    engine: EngineName | None = None,
    language: str = "eng",
    models: str | None = None,
    topology_folder: str = ".",
) -> Percept:
    """Text as it is, or the pages of a file: from its own text, or by OCR."""
    written = {"ocr": ocr, "engine": engine, "language": language, "models": models}
    return _percept_of(request, context, options_of_reader(written, topology_folder))


@declare(uses_model=True, reads_markup=True)
def vision(request: Request, context: Context, *, prompt: str = TRANSCRIBE) -> Percept:
    """As `document`, but the model reads the images."""

    def transcribe(image: bytes) -> str:
        return str(context.ask([{"role": "user", "content": prompt, "images": [image]}]))

    return _percept_of(request, context, ReadOptions(transcribe=transcribe))


def _percept_of(request: Request, context: Context, options: ReadOptions) -> Percept:
    """The file's words, then any question that came with it."""
    if request.data is None:
        return Percept(request.text, raw=request.text)
    from multidraft.documents.reading import read_file  # with PDFium, Pillow and NumPy

    name = request.name or "the file"
    options = replace(
        options, readings=context.readings, stop_if_cancelled=context.stop_if_cancelled
    )
    pages = read_file(request.data, name, request.media or "", options)
    text = f"{pages.text}\n\n{request.text}" if request.text else pages.text
    return Percept(text, raw=text, document=Document(text, pages.layout))


def _validate_excerpt(keep: tuple[str, ...] = (), **other_options: object) -> None:
    for pattern in keep:
        Pattern(pattern)


@declare(uses_model=False, validate=_validate_excerpt, reads_markup=True)
def excerpt(
    request: Request,
    context: Context,
    *,
    characters: Annotated[int, Meta(ge=20)] = 2000,
    about: str | None = None,
    head: Annotated[int, Meta(ge=0)] = 0,
    keep: tuple[str, ...] = (),
    ocr: WhenToOcr = "auto",
    engine: EngineName | None = None,
    language: str = "eng",
    models: str | None = None,
    topology_folder: str = ".",
) -> Percept:
    """The parts of a document that bear on its question, or on `about`."""
    whole = document(
        request,
        context,
        ocr=ocr,
        engine=engine,
        language=language,
        models=models,
        topology_folder=topology_folder,
    )
    task = f"{context.task.instruction or ''} {context.form}"
    return Percept(
        focus.excerpt_of(whole.text, characters, about, head, keep, task), document=whole.document
    )


@declare(uses_model=True, reads_markup=True)
def intent(request: Request, context: Context) -> Percept:
    """The model's restatement of what the input asks for."""
    messages = [{"role": "system", "content": RESTATE}]
    for message, restated in RESTATED:
        messages += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": restated},
        ]
    whole = document(request, context)
    restatement = context.ask([*messages, {"role": "user", "content": whole.text}])
    return Percept(restatement, intent=restatement, document=whole.document)
