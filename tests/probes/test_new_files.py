import asyncio
import os
import time

import pytest

from errandry.api import shapes
from errandry.core.errors import InvalidInput
from errandry.core.tool import Job
from errandry.tools.files.arrivals import QUIET_SECONDS, arrivals
from errandry.tools.files.spec import PROBES, NewFiles
from tests.support.inproc import Clock, hosted, later, settle
from tests.support.routines import HOUR, every, make, probe, told


class Folder:
    def __init__(self, path, patterns=("*",)):
        self.path, self.patterns, self.cursor = path, patterns, ""

    def write(self, name, text="text"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def look(self, now=None):
        job = Job("check", now=now or time.time() + HOUR, cursor=self.cursor)
        self.reading = arrivals(self.path, self.patterns, job)
        self.cursor = self.reading.cursor
        return sorted(item.replace(f"{self.path}/", "") for item in self.reading.items)


def test_a_file_is_told_once_when_it_has_come_to_rest(tmp_path):
    folder = Folder(tmp_path)
    folder.write("old.txt")
    assert folder.look() == []
    folder.write("2027/scan.pdf")
    written = (tmp_path / "2027/scan.pdf").stat().st_ctime
    assert (folder.look(written + 1), folder.reading.look_again) == ([], written + QUIET_SECONDS)
    folder.write("old.txt", "longer")
    assert folder.look() == ["Changed file: old.txt (6 bytes)", "New file: 2027/scan.pdf (4 bytes)"]
    (tmp_path / "old.txt").chmod(0o600)
    cursor = folder.cursor
    assert (folder.look(), folder.cursor, folder.reading.look_again) == ([], cursor, None)


def test_links_and_hidden_temporary_empty_and_special_files_are_passed_over(tmp_path):
    outside, folder = Folder(tmp_path / "outside"), Folder(tmp_path / "in", ["*.pdf*"])
    outside.write("far.pdf")
    folder.write("a.txt")
    folder.look()
    for name in (
        ".a.pdf",
        "~$a.pdf",
        "a.pdf.part",
        "a.pdf~",
        ".git/a.pdf",
        "b.txt",
        "A\n\udcff.PDF",
    ):
        folder.write(name)
    folder.write("empty.pdf", "")
    (folder.path / "link.pdf").symlink_to(outside.path / "far.pdf")
    (folder.path / "away").symlink_to(outside.path)
    os.mkfifo(folder.path / "pipe.pdf")
    assert folder.look() == ["New file: 'A\\n\\udcff.PDF' (4 bytes)"]
    with pytest.raises(InvalidInput, match="it is a link"):
        Folder(folder.path / "away").look()


def test_many_files_come_in_parts(tmp_path):
    folder = Folder(tmp_path)
    folder.look()
    for number in range(70):
        folder.write(str(number))
    first, more = folder.look(), folder.reading.look_again
    assert (len(first), len({*first, *folder.look()}), bool(more)) == (50, 70, True)


@pytest.mark.parametrize(
    "args", [NewFiles("/etc"), NewFiles("/shared/a/../.."), NewFiles("/shared/a", "b/*.pdf")]
)
def test_only_a_shared_folder_and_a_pattern_for_names_are_taken(args):
    with pytest.raises(InvalidInput, match=r"not a shared folder|for a file's name"):
        PROBES[0].describe(args)


def test_a_trigger_and_a_command_see_a_shared_folder_and_cannot_change_it(alone, tmp_path_factory):
    folder, clock = Folder(tmp_path_factory.mktemp("scans")), Clock()

    async def main():
        async with hosted(alone.env, clock=clock) as host:
            await host.operations.setup.share(shapes.NewShare(str(folder.path), "scans", True))
            files = probe("new_files", folder="/shared/scans/")
            count = probe("command_output", command="cd /shared/scans; touch x 2>&-; ls | wc -l")
            make(host, "trigger", every(host, HOUR), probe=files)
            make(host, "watch", every(host, HOUR), probe=count)
            await settle(host)
            folder.write("bill.pdf")
            await later(host, clock, HOUR)
            assert sorted(quote.splitlines()[0] for _, quote in told(host)) == [
                "1, from 0",
                "New file: /shared/scans/bill.pdf (4 bytes)",
            ]

    asyncio.run(main())
