"""A small coding agent: a Chat Completions model with one tool, a shell. It needs only the standard library."""

import json
import os
import subprocess
import sys
import urllib.request
from typing import Any

SHELL = {
    "name": "bash",
    "description": "Run a shell command in the repository, and get its output.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages: list[Any]) -> Any:
    """No retries, timeouts or step counting are needed here: the gateway does those."""
    tools = [{"type": "function", "function": SHELL}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": os.environ["SPECGUARD_MODEL"], "messages": messages, "tools": tools}).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def run(arguments: str) -> str:
    try:
        command = ["bash", "-c", json.loads(arguments)["command"]]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    except (ValueError, KeyError, TypeError, subprocess.TimeoutExpired) as error:
        return f"The command did not run to its end: {error!r}"
    output = (result.stdout + result.stderr).decode(errors="replace")
    return f"{output[-10_000:]}\n[exit code {result.returncode}]"


def main() -> None:
    # The prompt says what to write, and where.
    messages: list[Any] = [{"role": "user", "content": sys.stdin.read()}]
    while True:
        reply = ask(messages)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return
        for call in reply["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call["function"]["arguments"])})


main()
