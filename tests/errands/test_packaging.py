"""Installed copies run an errand from outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.web import call

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)
@pytest.mark.parametrize("way", [pytest.param("wheel", marks=pytest.mark.campaign), "git"])
def test_an_installed_copy_runs_an_errand(alone, model, tmp_path, way):
    source, uv = tmp_path / "source", [ROOT / ".tools/bin/uv", "--quiet", "--system-certs"]
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if way == "wheel":
        run(*uv, "build", "--wheel", "--python", sys.executable, cwd=source)
        (package,) = source.glob("dist/*.whl")
    else:
        git = "git -c user.name=a -c user.email=a@example.org"
        run("sh", "-c", f"{git} init -q && {git} add . && {git} commit -qm all", cwd=source)
        package = f"git+file://{source}"
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(*uv, "pip", "install", "--python", "env/bin/python", package, cwd=tmp_path)
    shutil.rmtree(source)

    model.script(
        call("write_file", path="f", content="6 * 7"), call("shell", command="echo $(($(<f)))")
    )
    printed = run(
        tmp_path / "env/bin/errandry", "run", "Work it out", "--json", env=alone.env, cwd="/"
    )
    assert json.loads(printed)["state"] == "completed"
    assert model.results[-1] == "42\n[exit code 0]"
