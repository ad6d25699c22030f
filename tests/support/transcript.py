"""Replays an example that is written as a session of redis-cli."""

import re
import subprocess

from support.waiting import PATIENCE

_PROMPT = re.compile(r"^ *(?:[\d.]+:\d+)?> ", re.MULTILINE)
_STREAM_ID = re.compile(r"\d{13}-\d+")
_MOMENT = re.compile(r"\d{13}(-\d+)?")


def first_transcript(markdown):
    """The commands of the first fenced block that has prompts, each with the reply shown."""
    blocks = re.findall(r"^```.*?\n(.*?)^```", markdown, re.MULTILINE | re.DOTALL)
    for block in filter(_PROMPT.search, blocks):
        return [step.partition("\n")[::2] for step in _PROMPT.split(block)[1:]]
    raise ValueError("no fenced block has a line that starts with '> '")


def _words(reply):
    """Without the numbers of elements, remarks after #, and what stands for omissions."""
    words = re.findall(r'"((?:\\.|[^"])*)"|#\s.*|\d+[)#]|=>|\.\.\.|…|(\S+)', reply)
    return [quoted or bare for quoted, bare in words if quoted or bare]


def replay(transcript, port):
    """Types each command. The words shown must be in its reply, in their order.

    Any time or stream ID matches one that is shown, and replaces that ID in later commands.
    """
    real = {}
    for command, shown in transcript:
        typed = _STREAM_ID.sub(lambda found: real.get(found[0], found[0]), command)
        reply = subprocess.run(
            ["redis-cli", "--no-raw", "-p", str(port)],
            input=re.sub(r"\s+#\s.*", "", typed) + "\n",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=True,
        ).stdout
        complaint = f"> {typed}\n{reply}but the example shows\n{shown}"
        assert reply.startswith("(error)") == shown.lstrip().startswith("(error)"), complaint
        remaining = iter(_words(reply))
        for word in _words(shown):
            wanted = _MOMENT if _MOMENT.fullmatch(word) else re.compile(re.escape(word))
            real[word] = next(filter(wanted.fullmatch, remaining), None)
            assert real[word] is not None, complaint
