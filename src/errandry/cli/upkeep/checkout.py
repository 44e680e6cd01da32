"""The git checkout that Errandry runs from, and the environment that its installer makes."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from errandry.cli.upkeep import files
from errandry.core.errors import Conflict, ErrandryError, NotFound


@dataclass(frozen=True)
class Version:
    """Without a branch, the checkout is detached at this commit."""

    commit: str
    branch: str = ""

    def __str__(self) -> str:
        return self.commit[:10]


@dataclass(frozen=True)
class Checkout:
    """Whatever changes it inherits `lock`, so that nothing is mended under a step that lives on."""

    root: Path
    env: Mapping[str, str]
    lock: tuple[int, ...] = ()

    def version(self) -> Version:
        return Version(self._git("rev-parse", "HEAD"), self._git("branch", "--show-current"))

    def fetch(self) -> None:
        # A helper that git leaves running must not inherit the lock.
        Checkout(self.root, self.env)._git("fetch", "--quiet", "--tags", "--no-auto-gc")

    def wanted(self, ref: str | None) -> Version:
        now = self.version()
        if ref is not None:
            if not (commit := self._find(f"refs/remotes/origin/{ref}") or self._find(ref)):
                raise NotFound(f"There is no branch, tag or commit {ref!r}. See `git tag`.")
            return now if commit == now.commit else Version(commit)
        if not (commit := self._find("@{upstream}" if now.branch else "origin/HEAD")):
            raise NotFound("This checkout follows no remote branch. Name a version with --to.")
        if not self.changes(now, Version(commit)):
            return now
        if own := self.changes(Version(commit), now):
            raise Conflict(
                f"This checkout has commits of its own, such as {own[0]}. Rebase them with git,"
                " or name a version with --to."
            )
        return Version(commit, now.branch)

    def changes(self, old: Version, new: Version) -> list[str]:
        return self._git("log", "--format=%h %s", f"{old.commit}..{new.commit}").splitlines()

    def refuse_local_work(self, now: Version, target: Version) -> None:
        """A move is forced, so that it can be done again. All that it would drop is found here."""
        if self.version() != now:
            raise Conflict(f"{self.root} has moved in the meantime. Run this again.")
        if names := ", ".join(self._changed()[:5]):
            raise Conflict(f"{self.root} has local changes: {names}. Commit or stash them first.")
        if names := ", ".join(self._in_the_way(target)[:5]):
            raise Conflict(f"A file of yours is in the way: {names}. Move it first.")
        if now != target and not self._git("for-each-ref", "--count=1", "--contains=HEAD"):
            raise Conflict(f"{now} is on no branch. Keep it first, with `git branch NAME`.")

    def way_back(self, old: Version) -> Version:
        """Without its branch, if that has since been moved by anything but the update."""
        tip = self._find(f"refs/heads/{old.branch}")
        return old if tip in (old.commit, self.version().commit) else Version(old.commit)

    def staged(self, version: Version, folder: Path) -> Path:
        """Install a version beside this one, which goes on running. Returns its command."""
        files.remove(folder)
        self._git("clone", "--quiet", "--shared", "--no-checkout", ".", str(folder))
        (folder / ".tools").symlink_to(self.root / ".tools")
        Checkout(folder, self.env, self.lock).move_to(Version(version.commit))
        return folder / ".venv/bin/errandry"

    def move_to(self, version: Version) -> None:
        self._check_out(version)
        self._run("Installing", str(self.root / "scripts/install"))

    def settle(self, interrupted: Version) -> None:
        """Finish a checkout that was cut off, so that git knows all the files that it wrote."""
        for name in (
            "index",
            "HEAD",
            *[f"refs/heads/{interrupted.branch}"] * bool(interrupted.branch),
        ):
            files.remove(self.root / self._git("rev-parse", "--git-path", f"{name}.lock"))
        self._check_out(Version(interrupted.commit))

    def _changed(self) -> list[str]:
        """Also those files that git was told not to look at."""
        hidden = (row[2:] for row in self._rows("ls-files", "-v") if row[0] != "H")
        shown = self._rows("status", "--porcelain", "--no-renames", "--untracked-files=no")
        return [row.split(maxsplit=1)[1] for row in shown] + [
            name
            for name in hidden
            if (self.root / name).is_file()
            and self._git("hash-object", "--", name) != self._git("rev-parse", f":0:{name}")
        ]

    def _in_the_way(self, target: Version) -> list[str]:
        """Also ignored files, which git itself overwrites without a word."""
        new = ("--name-only", "--no-renames", "--diff-filter=A", "HEAD", target.commit)
        added = [self.root / name for name in self._rows("diff", *new)]
        above = {one for path in added for one in path.parents if self.root in one.parents}
        taken = [*added, *(one for one in above if one.is_symlink() or not one.is_dir())]
        there = [f":(literal){path}" for path in taken if os.path.lexists(path)]
        return self._rows("ls-files", "--others", "--", *there) if there else []

    def _rows(self, verb: str, *arguments: str) -> list[str]:
        return self._git(verb, "-z", *arguments).split("\0")[:-1]

    def _check_out(self, version: Version) -> None:
        how = ("-B", version.branch) if version.branch else ("--detach",)
        self._git("checkout", "--quiet", "--force", *how, version.commit)

    def _find(self, ref: str) -> str:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except ErrandryError:
            return ""

    def _git(self, *arguments: str) -> str:
        return self._run(f"`git {arguments[0]}`", "git", "-c", "core.fsmonitor=", *arguments)

    def _run(self, what: str, *command: str) -> str:
        elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "ERRANDRY_PASSPHRASE")
        env = {k: v for k, v in self.env.items() if k not in elsewhere and not k.endswith("_KEY")}
        try:
            done = subprocess.run(
                command, cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True,
                pass_fds=self.lock,
            )  # fmt: skip
        except OSError as error:
            raise ErrandryError(
                f"{what} failed: cannot run {command[0]}: {error.strerror}."
            ) from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[-1500:]
            raise ErrandryError(f"{what} failed: {said or f'exit code {done.returncode}'}")
        return done.stdout.decode(errors="replace").strip()
