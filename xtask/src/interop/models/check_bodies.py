"""Checks request bodies against the types in the vendors' own SDKs.

Each line of standard input is the name of a wire or `frame`, a space, and a body.
"""

import json
import sys
from collections.abc import Iterator

from anthropic.types import message_create_params as messages
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from openai.types.responses.responses_client_event_param import ResponseCreate
from pydantic import TypeAdapter

TYPES: dict[str, TypeAdapter[object]] = {
    "chat": TypeAdapter(chat.CompletionCreateParams),
    "frame": TypeAdapter(ResponseCreate),
    "messages": TypeAdapter(messages.MessageCreateParams),
    "responses": TypeAdapter(responses.ResponseCreateParams),
}


def differences(sent: object, parsed: object, path: str) -> Iterator[str]:
    """Pydantic drops unknown keys and checks an iterable only as it is read, so this walks both."""
    if isinstance(sent, dict) and isinstance(parsed, dict):
        for key, value in sent.items():
            if key in parsed:
                yield from differences(value, parsed[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is unknown"
    elif isinstance(sent, list) and isinstance(parsed, list | Iterator):
        for index, (ours, theirs) in enumerate(zip(sent, parsed, strict=True)):
            yield from differences(ours, theirs, f"{path}[{index}]")
    elif sent != parsed:
        yield f"{path} has the wrong type"


def main() -> None:
    faults: list[str] = []
    for line in sys.stdin:
        wire, text = line.split(" ", 1)
        body = json.loads(text)
        faults += differences(body, TYPES[wire].validate_python(body), wire)
    if faults:
        sys.exit("\n".join(sorted(set(faults))))


if __name__ == "__main__":
    main()
