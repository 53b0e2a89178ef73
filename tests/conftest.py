"""Fails a run of the whole suite that has the corpus of public profiles and does not use it."""

import pytest

from support import CORPUS, HAS_CORPUS

has_used_corpus: dict[str, bool] = {}  # By test function.


def pytest_runtest_logreport(report):
    if "corpus" in report.keywords:
        name = report.nodeid.split("[")[0]
        has_run = report.when == "call" and not report.skipped
        has_used_corpus[name] = has_used_corpus.get(name, False) or has_run


def pytest_sessionfinish(session, exitstatus):
    option = session.config.option
    is_whole_run = not (option.keyword or option.markexpr or option.file_or_dir
                        or option.collectonly or hasattr(session.config, "workerinput"))
    if not HAS_CORPUS or not is_whole_run or exitstatus != pytest.ExitCode.OK:
        return
    idle = [name for name, has_run in has_used_corpus.items() if not has_run]
    if idle or not has_used_corpus:
        print(f"\nthe corpus in {CORPUS} was not used by {', '.join(idle) or 'any test'}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
