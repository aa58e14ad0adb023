"""The tool of webhook.toml."""

import json
import os
import urllib.request
from typing import Any


def post(change: dict[str, Any], idempotency_key: str) -> int:
    """Post a change to the webhook. Any status but a success is a failure."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": idempotency_key}
    request = urllib.request.Request(os.environ["WEBHOOK"], json.dumps(change).encode(), headers)
    with urllib.request.urlopen(request, timeout=30) as response:
        return int(response.status)
