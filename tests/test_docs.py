"""Every Python example in the manual runs. A page's examples share their variables."""

import re
from pathlib import Path

import pytest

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
