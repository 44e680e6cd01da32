"""Bytes to text, in whichever encoding they were really saved."""

import codecs
import re

from msgspec import Struct

MAX_TEXT_CHARS = 1_000_000
_SAMPLE_BYTES = 65_536
_MARKS = (  # UTF-32 first, since its little-endian mark begins with that of UTF-16
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff", b"\x7fELF")
# Python also has codecs such as punycode and unicode_escape, which no document may ask for.
_DECLARABLE = re.compile(r"cp(125\d|8\d\d|9\d\d|437)|iso8859-\d+|(koi8|mac-|euc_|gb|big5|tis).*")
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_GUESSABLE = [
    *(f"cp{page}" for page in (*range(1250, 1258), 850, 866, 874, 932, 949)),
    *("iso8859_2", "koi8_r", "mac_roman", "gb18030", "big5", "euc_jp"),
]
_WESTERN_ALPHABETS = (
    "àâæçéèêëîïôœùûüÿ",
    "äöüßéè",
    "áéíñóúüºª",
    "áàâãçéêíóôõúºª",
    "àèéìòóù",
    "åäöæøé",
    "áðéíóúýþæö",
    "äöüõšž",
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_FOREIGN_RUN = re.compile(rb"[\xc0-\xff]{4}|[\x80-\xff]{6}")
_SIGN_IN_WORD = re.compile(r"[a-zà-ÿ][¡-¬¯-³µ¶¸-¿×÷†‡ˆ‰‹›ƒ˜‚„ŠŽŒŸÀ-Þ]+[a-zà-ÿ]")

_ALWAYS_INVISIBLE = re.compile(
    # The three flags that emoji spell with tag characters are the only honest use of them.
    "(\U0001f3f4\U000e0067\U000e0062"
    "(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074|"
    "\U000e0077\U000e006c\U000e0073)\U000e007f)|"
    "\x1b\\[[0-9;]{0,20}m|"  # a terminal's colour code
    "[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x84\x86-\x9f\xad\u180e\u200b\u202a-\u202e\u2060-\u206f\u3164"
    "\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e00ff]+|\x1b"
)
_SHAPERS = re.compile("[\u034f\u061c\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef]+")


class Encoding(Struct, frozen=True):
    """How a text was saved: its codec, and the byte order mark before it, if any."""

    codec: str
    mark: bytes = b""


def decode(data: bytes, declared: str = "") -> str | None:
    """The text with \\n for every line end, or None if the bytes are not text."""
    encoding = detect(data, declared)
    if encoding is None:
        return None
    text = data.removeprefix(encoding.mark).decode(encoding.codec, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def detect(data: bytes, declared: str = "") -> Encoding | None:
    """The bytes are believed before the `declared` charset, which is often a server's default."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return Encoding(codec, mark)
    sample = data[:_SAMPLE_BYTES]
    if data.startswith(_SIGNATURES):
        return None
    if wide := _wide_codec(sample):
        return Encoding(wide)
    # Zeros alone do not make it binary, since fixed-width exports pad their fields with them.
    if _controls(sample) * 100 > len(sample) or sample.count(0) * 2 > len(sample):
        return None
    if b"\x1b$B" in sample and _fits(data, "iso2022_jp"):
        return Encoding("iso2022_jp")
    if _mostly_utf8(data):
        return Encoding("utf-8")
    return Encoding(_legacy_codec(data, _codec_named(declared)))


def visible(text: str) -> str:
    """The text without characters that a model would read and a person would not see."""
    return _SHAPERS.sub(_needed_shapers, _ALWAYS_INVISIBLE.sub(r"\1", text))


def one_line(text: str) -> str:
    """What is visible of the text, with single spaces for all its white space."""
    return " ".join(visible(text).split())


def _needed_shapers(run: re.Match[str]) -> str:
    """Joiners and selectors shape scripts and emoji. In long runs or amid ASCII they carry data."""
    before = run.string[run.start() - 1 : run.start()]
    after = run.string[run.end() : run.end() + 1]
    return "" if len(run[0]) > 2 or (before + after).isascii() else run[0]


def _wide_codec(sample: bytes) -> str:
    """UTF-16 or UTF-32 without a mark shows in the zero bytes of its spaces, digits and letters."""
    zeros = sample.count(0)
    if not zeros or (zeros * 4 < len(sample) and not _controls(sample) and _mostly_utf8(sample)):
        return ""
    best, most = "", 0.0
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(codec)().decode(sample)
        except UnicodeError:
            continue
        if text and not _CONTROL.search(text):
            plain = len(text.encode("ascii", "ignore")) / len(text)
            unprintable = sum(not (c.isprintable() or c.isspace()) for c in text) / len(text)
            if plain > max(most, 0.02) and unprintable < 0.05:
                best, most = codec, plain
    return best


def _controls(sample: bytes) -> int:
    return len(_CONTROL.findall(sample.replace(b"\0", b"").decode("latin-1")))


def _mostly_utf8(data: bytes) -> bool:
    """Valid sequences rarely arise by chance, so a few broken ones do not outvote them."""
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    return sound >= 3 * broken


def _codec_named(label: str) -> str:
    try:
        name = codecs.lookup(label.strip().lower().replace("windows-", "cp")).name
    except (LookupError, ValueError):
        return ""
    name = _SUPERSETS.get(name, name)
    return name if _DECLARABLE.fullmatch(name) else ""


def _legacy_codec(data: bytes, declared: str) -> str:
    sample = _telling_lines(data)
    mere_default = declared == "cp1252" and _FOREIGN_RUN.search(sample)
    if declared and not mere_default and _fits(data, declared):
        return declared
    if _looks_western(sample):
        return "cp1252"

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_GUESSABLE, preemptive_behaviour=False).best()
    return best.encoding if best else declared or "cp1252"


def _telling_lines(data: bytes) -> bytes:
    """The first lines that are not plain ASCII, wherever in a long file they begin."""
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, first.start() - 200) if first else 0
    lines = data[start : start + 16 * _SAMPLE_BYTES].splitlines()
    sample = b"\n".join(line for line in lines if not line.isascii())
    if len(sample) > _SAMPLE_BYTES:  # cut at a space, so as not to split a character
        return sample[:_SAMPLE_BYTES].rsplit(None, 1)[0]
    return sample


def _looks_western(sample: bytes) -> bool:
    """Statistics fail on a few accents in a short file, where Windows-1252 is the likely truth."""
    if _FOREIGN_RUN.search(sample) or not _fits(sample, "cp1252"):
        return False
    text = sample.decode("cp1252")
    if _SIGN_IN_WORD.search(text):
        return False
    letters = {c for c in set(text.lower()) if c.isalpha() and not c.isascii()}
    one_language = any(letters <= set(alphabet) for alphabet in _WESTERN_ALPHABETS)
    # A list of names mixes languages. These letters are left out as other code pages' commonest.
    return one_language or not letters & set("ìòðþýùêæ")


def _fits(data: bytes, codec: str) -> bool:
    try:
        data.decode(codec)
    except UnicodeError:
        return False
    return True


def capped(text: str) -> str:
    """The text, or its start and a line that says how much is missing."""
    if len(text) <= MAX_TEXT_CHARS:
        return text
    note = f"\n[Cut here: only the start of {len(text):,} characters is shown.]"
    return text[: MAX_TEXT_CHARS - len(note)] + note
