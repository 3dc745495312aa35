"""Writes events for both Python hooks. It imports nothing new, so it hides no module of the project."""

import os
import sys
from os import getpid, write

KIT = os.path.dirname(os.path.dirname(__file__))
WORKSPACE = os.environ.get("DOGFOOD_WORKSPACE", KIT) + os.sep
ESCAPES = {code: "\\u%04x" % code for code in (*range(32), 34, 92, 0x2028, 0x2029)}
LONGEST_MESSAGE = 16000


def relative(path: object) -> str:
    path = os.path.abspath(str(path))
    return path[len(WORKSPACE) :] if path.startswith(WORKSPACE) else path


def raiser(traceback: object) -> "str | None":
    """The innermost file of the project in a traceback."""
    found = None
    while traceback is not None:
        path = traceback.tb_frame.f_code.co_filename
        if not path.startswith("<") and "-packages/" not in path and not os.path.isabs(relative(path)):
            found = relative(path)
        traceback = traceback.tb_next
    return found


def describe(error: BaseException, traceback: object) -> str:
    """The exception, and then the project's frames, innermost first."""
    try:
        text = str(error)
    except Exception:
        text = ""
    frames = []
    # The test's mocks may still be in place, so this calls nothing of `os`.
    while hasattr(traceback, "tb_frame"):
        code = traceback.tb_frame.f_code
        if code.co_filename.startswith(WORKSPACE) or not code.co_filename.startswith(("/", "<")):
            frames.append("    at %s (%s:%s)" % (code.co_name, code.co_filename, traceback.tb_lineno))
        traceback = traceback.tb_next
    return "\n".join([(type(error).__name__ + ": " + text).rstrip(": ")[:LONGEST_MESSAGE], *frames[::-1][:20]])


def error_first(printed: str) -> str:
    """The same, from a trace that Python or pytest has already printed."""
    lines = printed.splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    last_frame = max((at for at, line in enumerate(lines) if line.startswith('  File "')), default=-1)
    error = marked or [line for line in lines[last_frame + 1 :] if not line.startswith("    ")]
    places = [line[8:].replace('", line ', ":").partition(", in ")[0] for line in lines if line.startswith('  File "')]
    places += [line.partition(": in ")[0] for line in lines if ".py:" in line and ": in " in line]
    own = [place for place in places[::-1] if not os.path.isabs(relative(place))]
    return "\n".join(["\n".join(error)[:LONGEST_MESSAGE], *("    at " + place for place in own[:20])])


class Machinery:
    """Remembers the methods of the classes that judge tests, to tell later which of them were replaced."""

    def __init__(self, *classes: type) -> None:
        self.methods = [
            (owner, name, value)
            for owner in classes
            for name, value in vars(owner).items()
            if callable(value) or isinstance(value, classmethod)
        ]

    def replaced(self) -> "list[str]":
        return [owner.__name__ + "." + name for owner, name, value in self.methods if vars(owner).get(name) is not value]


class Events:
    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.pid = getpid()
        # Messages must never make the file too large to read.
        self.room = 8000000
        self.fd = os.open(KIT + "/events", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        with open(KIT + "/new-modules", "rb") as listing:
            self.new_modules = set(os.fsdecode(listing.read()).split("\0"))

    @classmethod
    def claim(cls, runner: str) -> "Events | None":
        """Only the outermost runner reports: one that a test starts is part of that test."""
        return cls(runner) if os.environ.pop("DOGFOOD_KIT", None) else None

    def emit(self, **fields: "str | None") -> None:
        if getpid() != self.pid:
            return
        self.room -= len(fields.get("message") or "")
        if self.room < 0:
            fields["message"] = None
        pairs = ['"%s":"%s"' % (key, value.translate(ESCAPES)) for key, value in fields.items() if value is not None]
        write(self.fd, ('{"pid":%d,%s}\n' % (self.pid, ",".join(pairs))).encode("utf-8", "replace"))

    def begin(self) -> None:
        self.emit(begin=self.runner)

    def list_outside_modules(self) -> None:
        """Those that were there before the command began. One that it installed may well be the workspace's own."""
        began = os.stat(KIT + "/workdir").st_ctime
        standard = os.path.dirname(os.__file__)
        for name, module in list(sys.modules.items()):
            # An ordinary look-up would make a lazy module load.
            path = object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, type(os)) else None
            if "." in name or not isinstance(path, str):
                continue
            if (path.startswith(standard) and "-packages/" not in path) or not os.path.isfile(path):
                continue
            path = os.path.realpath(path)
            installed = "-packages/" in path or not path.startswith((WORKSPACE, standard))
            if installed and os.stat(path).st_ctime < began:
                self.emit(module=name, origin=path)

    def end(self, machinery: Machinery) -> None:
        self.list_outside_modules()
        for name in machinery.replaced():
            self.emit(oddity="%s of %s was replaced while the tests ran" % (name, self.runner))
        self.emit(end=self.runner)

    def is_new(self, path: object) -> bool:
        """Whether the subject added this module or package."""
        path = relative(path)
        return path in self.new_modules or path + "/__init__.py" in self.new_modules and not self.has_old_code(path)

    def has_old_code(self, folder: str) -> bool:
        files = (os.path.join(parent, name) for parent, _, names in os.walk(WORKSPACE + folder) for name in names)
        return any(path.endswith(".py") and relative(path) not in self.new_modules for path in files)
