"""What a downloaded file may be called, and whether it is a program."""

import contextlib
import io
import re
import zipfile

from errandry.core.quoting import HIDDEN

_BINARIES = """
    aab apk app appimage appinstaller application appx appxbundle cab com cpl crx deb dll dmg dylib
    elf exe flatpak flatpakref gadget hta img ipa iso jar jnlp ko lnk mobileconfig mpkg msc msi msix
    msixbundle msp mst msu pif pkg rpm run scr snap so sys vhd vhdx whl xapk xll xpi
"""
_SCRIPTS = """
    ahk applescript bash bat chm cjs cmd command csh desktop fish inf js jse ksh mjs php pl ps1 psm1
    py pyc pyw pyz rb reg scf scpt sct sh url vb vbe vbs ws wsf wsh zsh
"""
_OPENINGS = re.compile(
    rb"\x7fELF|\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba[\xbe\xbf]|dex\n\d{3}\0"
    rb"|MZ.{0,62}\0|!<arch>\ndebian|\xed\xab\xee\xdb|xar!\0|MSCF\0|Cr24|hsqs|L\0\0\0\x01\x14\x02\0"
    rb"|(?:\xef\xbb\xbf)?(?:#! ?/|\s{0,9}(?i:@echo off|<\?php|\[desktop entry\]))",
    re.DOTALL,
)
# Word's and Excel's old files have the same container as an installer, whose class tells it apart.
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_INSTALLER_CLASS = bytes.fromhex("84100c0000000000c000000000000046")
_PACKED_PROGRAM = re.compile(
    r"(?:\.(?:exe|msi|scr|lnk|hta|vbs|jar|apk|class|dex|dmg|pkg)|appxmanifest\.xml)$"
    r"|\.app/(?:contents/)?info\.plist$"
)
_NAME_BYTES = 120


def safe_name(name: str) -> str:
    """One part of a path, which no shell or file manager takes for anything else."""
    name = HIDDEN.sub("", name.encode(errors="replace").decode())
    name = re.sub(r"[^\w.,+=@ -]+", "_", re.split(r"[/\\]", name)[-1]).strip(". -")
    stem, dot, ending = name.rpartition(".")
    if not dot or len(ending) > 12:
        stem, ending = name, ""
    stem = stem.encode()[:_NAME_BYTES].decode(errors="ignore")
    return f"{stem}.{ending}".rstrip(". ") or "download"


def is_named_as_program(name: str) -> bool:
    _, dot, ending = name.lower().rpartition(".")
    return bool(dot) and ending.strip() in (_BINARIES + _SCRIPTS).split()


def is_program(data: bytes) -> bool:
    if _OPENINGS.match(data) or data[-512:].startswith(b"koly") or data[0x8001:0x8006] == b"CD001":
        return True
    if data.startswith(_COMPOUND):
        return _INSTALLER_CLASS in data
    if data.startswith(b"PK"):
        broken = zipfile.BadZipFile, ValueError, NotImplementedError
        with contextlib.suppress(*broken), zipfile.ZipFile(io.BytesIO(data)) as archive:
            return any(_PACKED_PROGRAM.search(name.lower()) for name in archive.namelist())
    return False
