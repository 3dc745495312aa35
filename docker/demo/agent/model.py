"""A client for any server that speaks OpenAI Chat Completions."""

import json
import os
import sys
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Message = dict[str, Any]

ATTEMPTS = 6
TIMEOUT_SECONDS = 600


class ModelError(Exception):
    """The model cannot be used, and trying again will not help."""


def ask_once(body: bytes) -> Message:
    headers = {"Authorization": f"Bearer {os.environ['MODEL_KEY']}", "Content-Type": "application/json"}
    request = Request(f"{os.environ['MODEL_URL']}/chat/completions", body, headers)
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        reply = response.read()
    try:
        return json.loads(reply)["choices"][0]["message"]
    except (ValueError, LookupError, TypeError):
        raise ModelError(f"the reply is no chat completion: {reply[:200]!r}") from None


def complete(messages: list[Message], tools: list[Message]) -> Message:
    """Returns the model's next message, and waits out the failures that may pass."""
    body = json.dumps({"model": os.environ["MODEL"], "messages": messages, "tools": tools}).encode()
    for attempt in range(1, ATTEMPTS + 1):
        pause = 0.125 * 2**attempt
        try:
            return ask_once(body)
        except HTTPError as error:
            problem = f"the model answered {error.code}: {error.read(2000).decode(errors='replace')}"
            if error.code < 500 and error.code not in (408, 429):
                raise ModelError(problem) from None
            wanted = error.headers.get("Retry-After", "")
            pause = int(wanted) if wanted.isdigit() else pause
        except (OSError, HTTPException) as error:
            problem = f"the connection failed: {error!r}"
        if attempt < ATTEMPTS:
            print(f"agent: {problem}; trying again in {pause:g}s", file=sys.stderr)
            time.sleep(pause)
    raise ModelError(f"{problem}; giving up after {ATTEMPTS} attempts")
