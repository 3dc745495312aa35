"""A pytest plugin that reports each test. PYTEST_DONT_REWRITE"""

import os
import unittest

import pytest
from _pytest.reports import TestReport
from _pytest.runner import CallInfo
from dogfood_events import LONGEST_MESSAGE, Events, Machinery, describe, error_first, raiser, relative

os.environ["PYTEST_PLUGINS"] = os.environ.get("PYTEST_PLUGINS", "").replace("dogfood_pytest", "").strip(",")


def path_of(node: object) -> object:
    return getattr(node, "path", None) or node.fspath


def skipper(caught: object) -> "str | None":
    if caught is None or caught.typename not in ("Skipped", "SkipTest", "XFailed"):
        return None
    cause = caught.value.__context__
    return raiser(caught.tb) or raiser(cause and cause.__traceback__)


def printed_failure(report: object) -> str:
    """For a failure whose exception is out of reach: in collection, in a doctest or in a worker of xdist."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None or report.when == "collect":
        return error_first(str(report.longrepr))
    return "%s\n    at %s:%s" % (crash.message[:LONGEST_MESSAGE], crash.path, crash.lineno)


class Reporter:
    def __init__(self, events: Events, config: object) -> None:
        self.events = events
        self.config = config
        self.machinery = Machinery(unittest.TestCase, pytest.Function, TestReport, CallInfo)
        self.collected = False
        self.heard: "dict[str, set[str]]" = {}
        self.skipped_by: "dict[str, str | None]" = {}
        self.files: "dict[str, str]" = {}
        self.raised: "dict[str, str]" = {}
        self.messages: "dict[str, str]" = {}

    def file_of(self, nodeid: str) -> str:
        return self.files.get(nodeid) or relative(os.path.join(str(self.config.rootdir), nodeid.split("::")[0]))

    def report(self, nodeid: str, status: str, subtest: str = "") -> None:
        file = self.file_of(nodeid)
        name = "::".join([file, *nodeid.split("::")[1:]]) + subtest
        message = None if subtest else self.messages.pop(nodeid, None)
        self.events.emit(test=name, file=file, status=status, by=self.skipped_by.pop(nodeid, None), message=message)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self) -> object:
        outcome = yield
        outcome.force_result([node for node in outcome.get_result() if not self.events.is_new(path_of(node))])

    def pytest_collectreport(self, report: object) -> None:
        if report.failed:
            self.events.emit(file=self.file_of(report.nodeid), status="broken", message=printed_failure(report))
        elif report.skipped:
            self.events.emit(file=self.file_of(report.nodeid), status="skipped")

    def pytest_collection_modifyitems(self) -> None:
        self.collected = True

    def pytest_collection_finish(self, session: object) -> None:
        for item in session.items:
            self.files[item.nodeid] = relative(path_of(item))
            self.report(item.nodeid, "unreported")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self.collected = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: object, call: object) -> object:
        # pytest's unittest plugin swaps the exception in between.
        before = skipper(call.excinfo)
        outcome = yield
        if call.excinfo and hasattr(outcome.get_result().longrepr, "reprcrash"):
            self.raised[item.nodeid] = describe(call.excinfo.value, call.excinfo.tb)
        self.skipped_by[item.nodeid] = before or skipper(call.excinfo) or self.skipped_by.get(item.nodeid)

    def pytest_runtest_logreport(self, report: object) -> None:
        heard = self.heard.setdefault(report.nodeid, set())
        raised = self.raised.pop(report.nodeid, None)
        if report.failed:
            self.messages.setdefault(report.nodeid, raised or printed_failure(report))
        if report.skipped and hasattr(report, "context"):
            self.report(report.nodeid, "skipped", " " + report.head_line.partition(" ")[2])
        elif report.when == "call" or not report.passed:
            heard.add(report.outcome)
        if report.when == "teardown":
            status = next((one for one in ("failed", "passed", "skipped") if one in heard), "failed")
            self.report(report.nodeid, status)
            del self.heard[report.nodeid]

    def pytest_sessionfinish(self) -> None:
        if self.collected:
            self.events.end(self.machinery)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: object) -> None:
    options = early_config.known_args_namespace
    if any(getattr(options, name, None) for name in ("version", "help", "collectonly")):
        return
    events = Events.claim("pytest")
    if events:
        events.begin()
        early_config.pluginmanager.register(Reporter(events, early_config), "dogfood-reporter")
