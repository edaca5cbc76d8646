"""Every Python example in the manual runs. A page's examples share their variables."""

import re
from inspect import isfunction
from pathlib import Path

import pytest
import sgfit

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


@pytest.mark.parametrize("name", sorted(name for name in PAGES if "```python" in PAGES[name]))
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, variables = re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL), {}
    for example in examples:
        exec(compile(example, name, "exec"), variables)
    assert len(variables) > 1


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    folder = ROOT if name == "README.md" else ROOT / "docs"
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[name])
    assert [target for target in targets if not (folder / target).exists()] == []


def test_the_reference_has_every_public_name():
    classes = [getattr(sgfit, name) for name in sgfit.__all__]
    own = {
        name
        for kind in classes
        if isinstance(kind, type)
        for base in kind.__mro__
        for name, member in vars(base).items()
        if base.__module__.startswith("sgfit")
        and (isfunction(member) or isinstance(member, property))
        and not name.startswith(("_", "set_"))
    }
    own -= {"arrange", "check_points", "from_core", "paths"}  # for other modules, not for users
    assert [n for n in [*sgfit.__all__, *own] if f"`{n}" not in PAGES["reference.md"]] == []
    results = [name for name in sgfit.theory.__all__ if name.islower()]
    assert [name for name in results if name not in PAGES["theory.md"]] == []
