"""The agent's one tool."""

import os
import subprocess
from tempfile import TemporaryFile

TOOL = {
    "type": "function",
    "function": {
        "name": "shell",
        "description": "Runs a command with sh in the project's folder, and returns its output and exit code.",
        "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
    },
}

TIMEOUT_SECONDS = 300
LONGEST_OUTPUT = 30_000


def bubblewrap(folder: str) -> list[str]:
    """Only the project and /tmp can be written, and there is no network, so a command cannot reach the model."""
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", "/tmp", "/tmp"]
    return ["bwrap", "--unshare-all", "--die-with-parent", *mounts, "--bind", folder, folder, "--"]


def works(prefix: list[str]) -> bool:
    try:
        return subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def clip(text: str) -> str:
    """Keeps both ends, where a command says what it does and how that went."""
    half, extra = LONGEST_OUTPUT // 2, len(text) - LONGEST_OUTPUT
    return f"{text[:half]}\n[{extra} characters left out]\n{text[-half:]}" if extra > 0 else text


class Shell:
    def __init__(self) -> None:
        prefix = bubblewrap(os.getcwd())
        self.prefix = prefix if works(prefix) else []
        self.env = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"

    @property
    def description(self) -> str:
        return "Tools run under Bubblewrap." if self.prefix else "Tools run without Bubblewrap, which needs --nested."

    def run(self, command: str) -> str:
        # A file, because a pipe would stay open for as long as anything that the command left running.
        with TemporaryFile() as output:
            try:
                code = subprocess.call(
                    [*self.prefix, "sh", "-c", command],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=self.env,
                    timeout=TIMEOUT_SECONDS,
                )
                ending = f"exit code {code}"
            except (subprocess.TimeoutExpired, OSError, ValueError) as error:
                ending = f"failed: {error}"
            output.seek(0)
            return clip(f"{output.read().decode(errors='replace')}[{ending}]")
