"""Reading a recording: what is said, when and by whom, and a few pictures if it is a video."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.recordings import Recording, Segment
from errandry.formats.kits import need
from errandry.formats.media.times import clock, seconds_in
from errandry.formats.text import one_line

if TYPE_CHECKING:
    from errandry.formats.media.tracks import Tracks

__all__ = ["read_recording", "seconds_in"]

MAX_STRETCH_SECONDS = 4 * 3600
MAX_REPEATS = 3
_HEADING_CHARS, _LABEL_CHARS = 600, len("[1:00:00] Speaker 1: \n")


def read_recording(
    file: BinaryIO,
    start: float = 0,
    end: float | None = None,
    *,
    frames: int = 4,
    max_chars: int | None = None,
) -> Recording:
    """It stops early where its text would pass `max_chars`, and says where to read on."""
    if end is not None and end <= start:
        raise InvalidInput(f"The end, {clock(end)}, must be after the start, {clock(start)}.")
    model = need("speech")
    from errandry.formats.media.frames import choose_frames
    from errandry.formats.media.tracks import Tracks

    tracks = Tracks(file)
    if start >= tracks.duration:
        raise InvalidInput(f"It is only {clock(tracks.duration)} long. Give an earlier start.")
    asked = min(end or tracks.duration, tracks.duration)
    end = min(asked, start + MAX_STRETCH_SECONDS)
    segments, language = list[Segment](), None
    if tracks.has_sound:
        segments, language, end = _transcribe(model, tracks, start, end, max_chars)
    pictures, sheet = choose_frames(tracks, start, end, frames) if frames else ((), None)
    recording = Recording(
        kind="video" if tracks.has_video else "audio",
        text="",
        duration=round(tracks.duration, 2),
        start=start,
        end=round(end, 2),
        language=language,
        speakers=len({segment.speaker for segment in segments}),
        segments=tuple(segments),
        frames=pictures,
        sheet=sheet,
    )
    return replace(recording, text="\n".join(_text(recording, tracks, stopped=end < asked)))


def _transcribe(
    model: Path, tracks: "Tracks", start: float, end: float, max_chars: int | None
) -> tuple[list[Segment], str | None, float]:
    from errandry.formats.media.hearing import Hearing
    from errandry.formats.media.voices import speakers_of, voice_in

    hearing, said, voices, chars = Hearing(model), list[Segment](), [], _HEADING_CHARS
    for line in hearing.lines(tracks.sound(start, end), start):
        text = one_line(line.text)
        if [one.text for one in said[-MAX_REPEATS:]] == [text] * MAX_REPEATS:
            continue
        chars += len(text) + _LABEL_CHARS
        if max_chars and chars > max_chars and line.start >= start + 2 and said:
            end = line.start
            break
        said.append(Segment(round(line.start, 2), round(line.end, 2), 0, text))
        voices.append(voice_in(line.sound))
    numbered = [replace(one, speaker=n) for one, n in zip(said, speakers_of(voices), strict=True)]
    return numbered, hearing.language if said else None, end


def _text(recording: Recording, tracks: "Tracks", stopped: bool) -> Iterator[str]:
    what = "A video" if recording.kind == "video" else "A recording"
    is_part = recording.start > 0 or recording.end < recording.duration
    part = f", read from {clock(recording.start)} to {clock(recording.end)}" * is_part
    yield f"{what} of {clock(recording.duration)}{part}."
    if recording.frames:
        yield f"Frames at {', '.join(clock(frame.at) for frame in recording.frames)}."
    if tracks.faults:
        yield "Parts of it are damaged and were left out."
    if recording.segments:
        yield f"Transcript (language: {recording.language}). Names and numbers may be misheard."
    else:
        yield "No speech was heard." if tracks.has_sound else "It has no sound."
    if several := recording.speakers > 1:
        anew = " They are numbered anew in each stretch." * is_part
        yield f"The {recording.speakers} speakers are a guess from the sound of the voices.{anew}"
    for one in recording.segments:
        yield f"[{clock(one.start)}] {f'Speaker {one.speaker}: ' * several}{one.text}"
    if stopped:
        yield f'[There is more. Read on with start="{clock(recording.end)}".]'
