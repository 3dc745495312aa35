"""Runs as Python starts. Loads unittest and pytest from outside the workspace, and hooks them once loaded."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

HERE = os.path.dirname(__file__)
WORKSPACE = os.environ.get("DOGFOOD_WORKSPACE", HERE) + os.sep
TRUSTED = [path for path in sys.path if not (path + os.sep).startswith(WORKSPACE) or path.endswith("-packages")]


def hook(name: str) -> None:
    if name == "unittest":
        __import__("dogfood_unittest")
    elif "DOGFOOD_KIT" in os.environ:
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, ["dogfood_pytest", os.environ.get("PYTEST_PLUGINS")]))


class RunnerFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in ("unittest", "pytest", "dogfood_pytest", "dogfood_events"):
            return None
        spec = PathFinder.find_spec(name, TRUSTED)
        if spec is None or spec.loader is None or name.startswith("dogfood"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_hook(module: object) -> None:
            usual, sys.path = sys.path, list(TRUSTED)
            try:
                execute(module)
                hook(name)
            finally:
                sys.path = usual

        spec.loader.exec_module = execute_and_hook
        return spec


def run_the_images_own() -> None:
    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != HERE])
    if spec is not None and spec.loader is not None:
        module = type(sys)("sitecustomize")
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


if "DOGFOOD_KIT" in os.environ:
    sys.meta_path.insert(0, RunnerFinder())
run_the_images_own()
