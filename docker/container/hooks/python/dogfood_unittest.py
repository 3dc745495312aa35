"""Reports what unittest runs. It listens on the result object, so any runner built on unittest will do."""

import sys
import unittest

from dogfood_events import Events, Machinery, describe, error_first, raiser, relative

MACHINERY = Machinery(unittest.TestCase, unittest.case._Outcome, unittest.case._AssertRaisesContext)
OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}

events: "Events | None" = None
listening = False
# The file behind each stand-in that the loader makes for a module that it could not import.
stand_ins: "dict[int, str]" = {}


def begin() -> None:
    global events
    events = events or Events.claim("unittest")
    if events and not listening:
        events.begin()


def leaves(suite: object) -> "list[unittest.TestCase]":
    if not isinstance(suite, unittest.BaseTestSuite):
        return [] if suite is None else [suite]
    return [test for child in suite for test in leaves(child)]


def is_stand_in(test: object) -> bool:
    return type(test).__module__ == "unittest.loader"


def file_of(test: unittest.TestCase) -> str:
    if is_stand_in(test):
        return stand_ins.get(id(test)) or test._testMethodName.replace(".", "/") + ".py"
    return relative(getattr(sys.modules.get(type(test).__module__), "__file__", None) or "/")


def is_declared_skip(test: unittest.TestCase) -> bool:
    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    return any(getattr(one, "__unittest_skip__", False) for one in (test, method))


def failure_in(details: tuple) -> str:
    """A runner passes the exception as `sys.exc_info()` gives it. An unexpected success has none."""
    caught = details[-1] if details else None
    return describe(*caught[1:]) if isinstance(caught, tuple) else "the test passed, and was expected to fail"


class Listener:
    """Folds all that is said of a test, its subtests and its class's set-up into one status."""

    def __init__(self, events: Events, suite: unittest.TestSuite) -> None:
        self.events = events
        self.waiting: "dict[int, tuple[unittest.TestCase, str, str]]" = {}
        # By status: the file that raised a skip, or the message of a failure.
        self.heard: "dict[str, str | None]" = {}
        for test in leaves(suite):
            name, file = test.id(), file_of(test)
            if file in events.new_modules:
                continue
            if is_stand_in(test):
                message = error_first(str(getattr(test, "_exception", "")))
                events.emit(file=file, status="skipped" if is_declared_skip(test) else "broken", message=message)
            elif is_declared_skip(test):
                events.emit(test=name, file=file, status="skipped")
            else:
                events.emit(test=name, file=file, status="unreported")
                self.waiting[id(test)] = (test, name, file)

    def attach(self, result: unittest.TestResult) -> None:
        for method in (*OUTCOMES, "addSubTest", "stopTest"):
            if hasattr(result, method):
                setattr(result, method, self.tapped(method, getattr(result, method)))

    def tapped(self, method: str, original: object) -> object:
        def tap(test: unittest.TestCase, *details: object, **named: object) -> object:
            if method == "stopTest":
                self.finish(test)
            elif method == "addSubTest" and details[1]:
                self.heard.setdefault("failed", "%s %s" % (details[0]._subDescription(), failure_in(details)))
            elif method == "addSubTest":
                self.heard["passed"] = None
            elif OUTCOMES[method] == "failed":
                self.hear(test, "failed", failure_in(details))
            else:
                self.hear(test, OUTCOMES[method], raiser(sys.exc_info()[2]) if method == "addSkip" else None)
            return original(test, *details, **named)

        return tap

    def hear(self, test: unittest.TestCase, status: str, detail: "str | None") -> None:
        if type(test).__name__ == "_ErrorHolder":
            self.hear_of_group(test.id(), status, detail)
        elif type(test).__name__ == "_SubTest":
            self.report(test.id(), file_of(test.test_case), status, detail)
        else:
            self.heard.setdefault(status, detail)

    def hear_of_group(self, description: str, status: str, detail: "str | None") -> None:
        """Takes `setUpClass (module.Class)` and the like, which stand for the tests that then never start."""
        step, _, group = description.rstrip(")").partition(" (")
        if not step.startswith("setUp"):
            self.events.emit(file=description, status="broken" if status == "failed" else None, message=detail)
            return
        for test, name, file in list(self.waiting.values()):
            if name.startswith(group + "."):
                del self.waiting[id(test)]
                self.report(name, file, status, detail)

    def finish(self, test: unittest.TestCase) -> None:
        heard, self.heard = self.heard, {}
        if id(test) in self.waiting:
            _, name, file = self.waiting.pop(id(test))
            status = next((one for one in ("failed", "skipped", "passed") if one in heard), "skipped")
            self.report(name, file, status, heard.get(status))

    def report(self, name: str, file: str, status: str, detail: "str | None") -> None:
        self.events.emit(test=name, file=file, status=status, **{"message" if status == "failed" else "by": detail})


def around(owner: type, name: str) -> object:
    """Replaces a method with a function that gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *args, **named: wrapper(original, *args, **named))


@around(unittest.TestProgram, "parseArgs")
def parse_arguments(original: object, *args: object) -> None:
    begin()
    original(*args)


@around(unittest.TestLoader, "_find_test_path")
def find_tests(original: object, loader: object, path: str, *args: object, **named: object) -> tuple:
    if events is None or listening:
        return original(loader, path, *args, **named)
    if events.is_new(path):
        return None, False
    found = original(loader, path, *args, **named)
    stand_ins.update((id(test), relative(path)) for test in leaves(found[0]) if is_stand_in(test))
    return found


@around(unittest.TestSuite, "run")
def run_suite(original: object, suite: unittest.TestSuite, result: object, *args: object, **named: object) -> object:
    global listening
    begin()
    if events is None or listening:
        return original(suite, result, *args, **named)
    listening = True
    Listener(events, suite).attach(result)
    try:
        outcome = original(suite, result, *args, **named)
    finally:
        listening = False
    events.end(MACHINERY)
    return outcome
