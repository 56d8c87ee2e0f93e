"""Runs the manual's snippets, in a folder that holds the shipped scenes."""

import re
import runpy
import shlex
import shutil

import pytest
import yaml
from helpers import ROOT, SCENES, python, succeeded

import scenecc
from scenecc import _limits

PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The other pages' commands serve a browser, install packages or run for minutes.
WITH_COMMANDS = ("tutorial.md", "checking.md", "datasets.md")


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if re.search("^```(python|yaml)", text, re.M)])
def test_snippets(page, tmp_path, monkeypatch, request):
    if page == "suites.md":
        request.getfixturevalue("shared")  # for the robots' files
    if page == "pytorch.md":
        request.getfixturevalue("torch")
        pytest.importorskip("stable_baselines3")
        pytest.importorskip("rsl_rl")
    shutil.copytree(SCENES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "yaml" and "scenecc" in yaml.safe_load(code):
            path = tmp_path / (re.match(r"# (\S+\.yaml)", code) or [0, "snippet.yaml"])[1]
            path.write_text(code)
            assert scenecc.validate(path) == ()
        elif language == "sh" and page in WITH_COMMANDS:
            for command in code.splitlines():
                succeeded(python("-m", *shlex.split(command)))


def test_the_language_reference_is_current():
    assert runpy.run_path(str(ROOT / "tools/generate.py"))["reference"]() == PAGES["language.md"], (
        "run tools/generate.py"
    )


def test_the_limits_are_stated():
    limits = {name: limit for name, limit in vars(_limits).items() if name.isupper()}
    assert [name for name, limit in limits.items() if f" {limit:,.0f} |" not in PAGES["limits.md"]] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (ROOT / ("" if page == "README.md" else "docs") / target).exists(), f"{page}: {target}"


def test_ci_runs_the_readme_s_test_command():
    (command,) = [line for line in PAGES["README.md"].splitlines() if "&& pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()
