"""The LangExtract baseline on receipts. It runs in an environment of its own.

Its arguments are MODEL TAUGHT ROWS OUT. Its examples are the shortest of the taught receipts whose
values are printed just as they are labelled, since all of them would not fit the model's context.
"""

import os
import sys
from pathlib import Path

import baselines
import langextract
from data import Row, read_lines

EXAMPLES = 3
PROMPT = (
    "Extract the company that issued this receipt, the date of the sale, and the total paid. "
    "Use the exact text for each."
)
model, taught, rows, out = sys.argv[1:]


def is_printed(row: Row) -> bool:
    return all(value in row["text"] for value in row["expected"].values())


def example_of(row: Row) -> object:
    in_order = sorted(row["expected"].items(), key=lambda field: row["text"].index(field[1]))
    extractions = [langextract.data.Extraction(name, value) for name, value in in_order]
    return langextract.data.ExampleData(row["text"], extractions)


shortest = sorted(filter(is_printed, read_lines(Path(taught))), key=lambda row: len(row["text"]))
examples = [example_of(row) for row in shortest[:EXAMPLES]]


def extract(text: str) -> Row:
    host = os.environ.get("OLLAMA_HOST", "127.0.0.1:11434")
    settings = {
        "model_url": host if "://" in host else f"http://{host}",
        "temperature": 0,
        "num_ctx": 4096,
        "max_output_tokens": 400,
        "timeout": 600,
    }
    try:
        document = langextract.extract(
            text,
            PROMPT,
            examples,
            config=langextract.factory.ModelConfig(model, "OllamaLanguageModel", settings),
            max_char_buffer=len(text) + 1,
            show_progress=False,
        )
    except langextract.exceptions.LangExtractError as error:
        return {"answer": None, "error": str(error)}
    found = reversed(document.extractions or [])  # so that the first of each class counts
    return {"answer": {one.extraction_class: one.extraction_text for one in found}}


baselines.run(extract, read_lines(Path(rows)), Path(out))
