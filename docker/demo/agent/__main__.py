"""A small coding agent: it asks a model what to do, runs the commands, and reports back until the model is done."""

import json
import sys
from pathlib import Path

from model import Message, ModelError, complete
from shell import TOOL, Shell

SYSTEM = "You are a coding agent in the project's folder. Work through the shell tool, and check your work."


def carry_out(call: Message, shell: Shell) -> str:
    """A mistake in a call goes back to the model, which can mend it."""
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    if name != TOOL["function"]["name"]:
        return f"error: there is no tool named {name}"
    try:
        command = str(json.loads(arguments)["command"])
    except (ValueError, KeyError, TypeError):
        return 'error: the arguments must be JSON such as {"command": "ls"}'
    first, *rest = command.strip().splitlines() or [""]
    print(f"$ {first}{' ...' if rest else ''}")
    return shell.run(command)


def work(task: str) -> None:
    shell = Shell()
    print(shell.description)
    messages: list[Message] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": task}]
    while True:
        reply = complete(messages, [TOOL])
        messages.append(reply)
        if reply.get("content"):
            print(reply["content"])
        if not reply.get("tool_calls"):
            return
        for call in reply["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": carry_out(call, shell)})


try:
    work(Path(sys.argv[1]).read_text(encoding="utf-8"))
except ModelError as error:
    sys.exit(f"agent: {error}")
