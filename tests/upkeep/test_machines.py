"""What can be checked of other machines from here: the lock's wheels, and the container's files."""

import json
import pwd
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

from errandry.cli.daemon import DEFAULT_PORT, up
from errandry.inference.providers import PROVIDERS
from tests.support.owner import ERRANDRY

ROOT = Path(__file__).parents[2]


def lacking_wheels(packages, extra, python, glibc):
    """The packages of an install on arm64 that would have to be compiled, and all its packages."""
    machine = {
        "sys_platform": "linux", "platform_system": "Linux", "platform_machine": "aarch64",
        "python_version": f"3.{python}", "python_full_version": f"3.{python}.2",
    }  # fmt: skip
    platforms = [f"manylinux_2_{n}_aarch64" for n in range(17, glibc + 1)]
    platforms.append("manylinux2014_aarch64")
    fit = {*tags.cpython_tags((3, python), [f"cp3{python}"], platforms)}
    fit |= {*tags.compatible_tags((3, python), f"cp3{python}", platforms)}

    waiting, seen, lacking = [{"name": "errandry", "extra": [extra] * bool(extra)}], set(), set()
    while waiting:
        need = waiting.pop()
        if "marker" in need and not Marker(need["marker"]).evaluate(machine):
            continue
        named = (one for one in packages if one["name"] == need["name"])
        [package] = (one for one in named if need.get("version") in (None, one["version"]))
        for part in ("", *need.get("extra", ())):
            if (need["name"], part) not in seen:
                seen.add((need["name"], part))
                more = package["optional-dependencies"][part] if part else []
                waiting += more or package.get("dependencies", [])
        names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
        if not any(parse_wheel_filename(name)[3] & fit for name in names):
            lacking.add(need["name"])
    return lacking - {"errandry"}, {name for name, _ in seen}


@pytest.fixture(scope="module")
def packages():
    return tomllib.loads((ROOT / "uv.lock").read_text())["package"]


def test_a_raspberry_pi_gets_a_wheel_of_every_package_of_every_extra(packages):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    reached = set()
    for extra in ("", *project["optional-dependencies"]):
        lacking, names = lacking_wheels(packages, extra, python=11, glibc=36)
        assert lacking == set(), f"{extra or 'default'}: name them in docs/machines.md"
        reached |= names
    assert {"cedarpy", "cffi", "onnxruntime", "playwright", "xllamacpp"} <= reached
    assert "onnxruntime" in lacking_wheels(packages, "ocr", python=11, glibc=17)[0]


def test_the_container_is_unprivileged_and_reached_only_on_loopback():
    [service] = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values()
    assert service["ports"] == [f"127.0.0.1:{DEFAULT_PORT}:{DEFAULT_PORT}"]
    assert service["cap_drop"] == ["ALL"]
    assert not {"privileged", "cap_add", "user", "network_mode", "pid"} & service.keys()
    assert {one.key_name for one in PROVIDERS.values()} - {""} <= set(service["environment"])

    steps = dict(re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    assert steps["USER"] == "1000:1000"
    assert service["volumes"] == [f"home:{steps['VOLUME']}"]
    verb, *arguments = json.loads(steps["CMD"])
    assert up.make_context(verb, arguments).params["port"] == DEFAULT_PORT


def test_a_bare_user_id_needs_only_to_name_a_home():
    unused = str(min({*range(47_000, 48_000)} - {user.pw_uid for user in pwd.getpwall()}))
    nobody = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", unused, "--clearenv"]

    def run(*command):
        return subprocess.run([*nobody, *command], capture_output=True, text=True)

    assert "Set HOME or ERRANDRY_HOME." in run(ERRANDRY, "tasks").stderr
    code = "from errandry.running.places import never_shared; print(*never_shared({}))"
    assert "/scripts" in run(sys.executable, "-c", code).stdout
