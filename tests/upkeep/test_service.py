"""`errandry service` and `uninstall`, with systemd's own checker and a stand-in for the rest."""

import os
import random
import re
import signal
import subprocess

import pytest

from errandry.cli.upkeep import removing, setup, unit
from errandry.cli.upkeep.systemd import Service
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.vault.messages import WRAPPED_KEY


def analyze(tmp_path, *arguments, **more):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    command = ["systemd-analyze", "--man=no", *map(str, arguments)]
    done = subprocess.run(command, env=env | more, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize(("scope", "exposure"), [("--user", 77), ("--system", 37)])
def test_systemd_accepts_the_unit_and_reads_its_paths_as_they_are(
    keeper, root, tmp_path, scope, exposure
):
    home = tmp_path / 'a "home" of %h, $USER and \\n'
    config = tmp_path / "settings [1] %u"
    keeper.env |= {"ERRANDRY_HOME": str(home), "XDG_CONFIG_HOME": str(config)}
    keeper.env |= {"OPENAI_API_KEY": "sk-secret", "ERRANDRY_PASSPHRASE": "open sesame"}
    system = ["--system"] * (scope == "--system")
    keeper.cli("service", "install", "--to", tmp_path / "out", *system)

    path = tmp_path / "out/errandry.service"
    assert keeper.cli("service", "install", "--print", *system).stdout == path.read_text()
    assert not re.search("sk-secret|sesame|model.invalid", path.read_text())
    assert "errandry" not in analyze(tmp_path, scope, "verify", path)
    analyze(tmp_path, scope, "security", "--offline=yes", f"--threshold={exposure}", path)

    read = analyze(tmp_path, scope, "verify", path, SYSTEMD_LOG_LEVEL="debug")
    assert f"Environment: ERRANDRY_HOME={setup.SYSTEM_HOME if system else home}\n" in read
    own = f"{tmp_path}/settings \\[1\\] %u"
    assert f"EnvironmentFile: {'/etc' if system else own}/errandry/service.env\n" in read
    run = str(root / "scripts/run").replace("$", "\\$")
    assert f'Command Line: "{run}" up --port 7733 --no-browser' in read


def test_a_command_whose_path_systemd_would_refuse_goes_through_a_shell(tmp_path):
    terms = unit.Terms("/code", ["/home/o'brien/run"], "/home", 1)
    (path := tmp_path / unit.NAME).write_text(unit.unit_text(terms, tmp_path / "env", False))
    assert "errandry" not in analyze(tmp_path, "--user", "verify", path)
    with pytest.raises(ErrandryError, match="printable"):
        unit.unit_text(unit.Terms("/code", ["/run"], "/a\nUser=root", 1), path, False)


def test_any_value_comes_out_of_the_environment_file_as_it_went_in(tmp_path):
    chance = random.Random(9)
    values = {f"V{n}": "".join(chance.choices("a \t\n\"'\\`$#=%é", k=n % 9)) for n in range(200)}
    text = unit.environment_text(values)
    assert unit.variables_in(text) == values
    # systemd's manual gives the shell's rules for these quotes.
    shown = subprocess.check_output(["/bin/sh", "-ac", f"{text}/usr/bin/env -0"], env={}, text=True)
    assert values.items() <= dict(row.partition("=")[::2] for row in shown.split("\0")).items()
    assert unit.variables_in("#A=1\n B = b\\ c \nC='$x\\'") == {"B": "b c", "C": "$x\\"}


def test_a_service_is_installed_changed_and_removed(keeper, systemd, tmp_path):
    service = Service.of(False, keeper.env)
    assert keeper.json("service", "status", code=1) == {"installed": False}
    keeper.env |= {"ANTHROPIC_API_KEY": "sk-secret", "AWS_SECRET_ACCESS_KEY": "not ours"}
    done = keeper.cli("service", "install", "--port", 8000)
    assert "loginctl enable-linger" in done.stdout
    assert "sk-secret" not in done.stdout + done.stderr
    assert systemd.calls() == ["--user daemon-reload", "--user enable", "--user restart"]
    assert service.environment.stat().st_mode & 0o777 == 0o600
    kept = {"PATH": systemd.path, "ANTHROPIC_API_KEY": "sk-secret"}
    model = {"ERRANDRY_MODEL": "openai:scripted", "ERRANDRY_MODEL_URL": "http://model.invalid/v1"}
    assert service.variables() == kept | model

    del keeper.env["ANTHROPIC_API_KEY"], keeper.env["ERRANDRY_MODEL_URL"]
    keeper.env["ERRANDRY_MODEL"] = "anthropic:other"
    (systemd.folder / "linger").write_text("Linger=yes\n")
    assert "linger" not in keeper.cli("service", "install").stdout
    assert service.variables() == kept | {"ERRANDRY_MODEL": "anthropic:other"}
    assert keeper.json("service", "status") == {
        "installed": True, "state": "active", "from_boot": True, "restarts": 0, "port": 8000,
        "home": str(keeper.home), "unit": str(service.unit), "current": True,
    }  # fmt: skip

    systemd.starts_with("false")
    assert "journalctl --user-unit errandry" in keeper.cli("service", "install", code=1).stderr
    assert "is failed" in keeper.cli("service", "status", code=1).stdout
    keeper.cli("service", "uninstall")
    assert systemd.calls()[-2:] == ["--user disable --now", "--user daemon-reload"]
    assert [path for path in (tmp_path / ".config").rglob("*") if path.is_file()] == []


def test_what_stands_in_the_way_of_a_service_is_named(keeper, systemd, tmp_path):
    def refusal():
        return keeper.cli("service", "install", code=1).stderr

    keeper.env["PATH"] = str(tmp_path)
    assert "There is no systemctl here" in refusal()
    keeper.env["PATH"] = systemd.path
    (systemd.folder / "no-bus").touch()
    assert re.search("Failed to connect to bus\n.*`errandry up`", refusal())
    (systemd.folder / "no-bus").unlink()

    (key := keeper.home / "vault" / WRAPPED_KEY).parent.mkdir()
    key.touch()
    assert "ERRANDRY_PASSPHRASE" in refusal()
    key.unlink()
    (path := Service.of(False, keeper.env).unit).parent.mkdir(parents=True)
    path.write_text("[Unit]\n")
    assert "did not write" in refusal()
    assert "did not write" in keeper.cli("service", "uninstall", code=1).stderr
    assert (path.read_text(), systemd.calls()) == ("[Unit]\n", [])
    (tmp_path / "service.env").write_text("OF=another service")
    assert "did not write" in keeper.cli("service", "install", "--to", tmp_path, code=1).stderr


def test_root_follows_no_link_that_the_services_user_has_planted(tmp_path):
    (theirs := tmp_path / "service").mkdir()
    (models := tmp_path / "elsewhere/models").mkdir(parents=True)
    (theirs / "cache").symlink_to(models.parent)
    if os.geteuid() == 0:
        os.chown(theirs, 4242, 4242)
    else:
        models.parent.chmod(0o500)
    with pytest.raises(PermissionError):
        removing.remove(removing.in_cache(theirs / "cache"))
    assert models.exists()


def test_the_system_service_gets_a_user_who_must_be_able_to_reach_the_code(systemd, tmp_path):
    service = Service(True, tmp_path / "etc", {"PATH": systemd.path})
    setup.install(service, unit.Terms("/code", ["/run"], str(tmp_path / "home"), 1), {})
    assert systemd.calls() == [
        'sysusers --inline u errandry - "Errandry" /var/lib/errandry',
        "--system daemon-reload", "--system enable", "--system restart",
    ]  # fmt: skip
    assert "\nUser=errandry\n" in (tmp_path / "etc/systemd/system/errandry.service").read_text()
    tmp_path.chmod(0o700)
    with pytest.raises(ErrandryError, match="could not enter"):
        setup.refuse_if_private(tmp_path / "etc")


def test_uninstall_takes_only_what_is_errandrys_and_the_home_only_when_told_twice(
    keeper, root, systemd, tmp_path
):
    keeper.up().cli("secrets", "set", "TOKEN", stdin="secret")
    keeper.down(signal.SIGKILL)  # It leaves all that a daemon ever has in a home.
    keeper.cli("service", "install")
    cache, home = tmp_path / ".cache/errandry", keeper.home
    ours = [root / ".venv/installed", root / ".tools/bin/uv", cache / "models/a", cache / "kits/b"]
    theirs = [root / "notes", cache / "mine", home / "ledger.db.mine", tmp_path / "shared/file"]
    theirs += [home / "ledger.db.1"]
    for path in (*ours, *theirs, home / "computer/shut/file", home / ".restoring/ledger.db"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (home / "computer/link").symlink_to(tmp_path / "shared")
    (home / "computer/shut").chmod(0)

    keeper.cli("uninstall", stdin="n\n", code=1)
    keeper.cli("uninstall", "--purge", "--yes", stdin="y\n", code=1)
    assert all(path.exists() for path in ours)
    assert systemd.state == "active"

    keeper.cli("uninstall", "--yes")
    assert not any(path.exists() for path in (*ours, Service.of(False, keeper.env).unit))
    assert (systemd.state, Home(home).ledger.exists()) == ("inactive", True)

    keeper.cli("uninstall", "--purge", stdin="erase\n")
    assert sorted(path.name for path in home.iterdir()) == ["ledger.db.1", "ledger.db.mine"]
    (home / "artifacts").mkdir()  # Without a ledger it is no home, whatever it holds.
    (root / ".venv").mkdir()
    keeper.cli("uninstall", "--purge", "--yes")
    assert all(path.exists() for path in (*theirs, home / "artifacts", root / ".venv"))
