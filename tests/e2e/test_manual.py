"""What is made from the option table, and the links of the docs."""
import re
import shutil
import subprocess

import pytest

from harness import SOURCE, require


def test_the_page_of_options_is_current(soak):
    current = soak("manual", "markdown", out=False).stdout
    assert (SOURCE / "docs/options.md").read_text() == current, \
        "run: build/soak manual markdown > docs/options.md"


def test_the_man_page_renders_every_option_without_a_warning(soak):
    require(shutil.which("man"), "man-db is not installed")
    shown = subprocess.run(["man", "--warnings", "-l", "-"], text=True, capture_output=True,
                           input=soak("manual", "man", out=False).stdout)
    assert (shown.returncode, shown.stderr) == (0, "")
    options = re.findall(r"^  (--[a-z-]+)", soak("--help", out=False).stdout, re.M)
    assert len(options) > 15
    assert [option for option in options if option not in shown.stdout] == ["--help", "--version"]


@pytest.mark.parametrize("line, offered", [
    ("soak dev", ["devices"]),
    ("soak --dep", ["--depth"]),
    ("soak report --j", ["--json"]),
    ("soak --workload simul", ["simulation"]),
    ("soak report some/fol", []),
])
def test_bash_completes(soak, line, offered):
    script = soak("manual", "bash", out=False).stdout + """
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _soak; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", script, "bash", *line.split()],
                                   text=True).split() == offered


def test_every_link_of_the_docs_leads_to_a_file():
    pages = [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md")]
    links = [(page, target) for page in pages
             for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())]
    assert len(links) > 20
    assert [(page.name, target) for page, target in links
            if not (page.parent / target).exists()] == []
