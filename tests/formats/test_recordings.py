"""Reading sound and video, with the real codecs and the smallest Whisper."""

import base64
import contextlib
import io
import random
import re
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from errandry.core.errors import InvalidInput
from errandry.formats.media.hearing import Word, passages, sentences, without_loops
from errandry.formats.media.kinds import is_recording
from errandry.formats.media.reading import read_recording
from errandry.formats.media.times import clock, seconds_in
from errandry.formats.media.tracks import Tracks
from errandry.formats.media.voices import speakers_of, voice_in
from errandry.kits.speech import KIT
from tests.support.speech import RATE, recorded, silence, spoken
from tests.support.web import Site

DOCTOR = "Please remind me to call the doctor tomorrow morning."
SCHOOL = "I will bring the children to school on Friday."
THANKS = "Thank you very much, that is all for today."
FORMATS = [
    ("wav", "pcm_s16le", {}),
    ("mp3", "libmp3lame", {}),
    ("mp3", "libmp3lame", {"id3v2_version": "0", "write_xing": "0"}),
    ("ipod", "aac", {}),
    ("adts", "aac", {}),
    ("ogg", "libopus", {}),
    ("flac", "flac", {}),
    ("webm", "libopus", {"live": "1"}),  # as Chrome records: no length and no index
    ("mp4", "aac", {"movflags": "frag_keyframe+empty_moov"}),  # as Safari does
    ("mov", "aac", {}),
    ("aiff", "pcm_s16be", {}),
]
BEEP = np.concatenate([silence(2), np.sin(np.arange(RATE // 2) / 4) / 2, silence(0.5)])


@pytest.fixture
def read(kits):
    kits("speech")
    return lambda data, *stretch, **options: read_recording(io.BytesIO(data), *stretch, **options)


def gist(text):
    """The smallest model mishears a robot's small words, and not alike on every processor."""
    return " ".join(re.findall("doctor|morning|children|school|thank|today", text.lower()))


@pytest.mark.campaign
def test_a_talk_is_read_with_times_and_speakers_and_can_be_read_on(read):
    parts = silence(2.3), spoken(DOCTOR), silence(0.8), spoken(SCHOOL, "en-us+f3"), silence(31)
    data = recorded(np.concatenate([*parts, spoken(THANKS)]))
    first = read(data, max_chars=770)
    assert (first.kind, first.language, first.speakers) == ("audio", "en", 2)
    assert [(int(one.start), one.speaker, gist(one.text)) for one in first.segments] == [
        (2, 1, "doctor morning"),
        (6, 2, "children school"),
    ]
    rest = read(data, seconds_in(re.search(r'start="(.*)"', first.text)[1]))
    assert [gist(one.text) for one in rest.segments] == ["thank today"]
    assert rest.segments[0].start == pytest.approx(sum(map(len, parts)) / RATE, abs=0.4)


def test_silence_noise_and_hum_are_not_turned_into_words(read):
    noise = np.random.default_rng(1).normal(0, 0.1, 5 * RATE)
    sound = np.concatenate([silence(5), noise, np.sin(np.arange(5 * RATE) / 20) / 3])
    recording = read(recorded(sound))
    assert (recording.text, recording.language) == (
        "A recording of 0:15.\nNo speech was heard.",
        None,
    )


@pytest.mark.parametrize(("container", "codec", "options"), FORMATS)
def test_a_stretch_of_each_format_is_decoded_at_its_true_time(container, codec, options):
    data = recorded(BEEP, container, codec, **options)
    tracks = Tracks(io.BytesIO(data))
    sound = np.concatenate(list(tracks.sound(1.5, 2.75)))
    assert is_recording(data[:4096])
    assert (tracks.duration, len(sound) / RATE, np.argmax(sound > 0.2) / RATE) == pytest.approx(
        (3, 1.25, 0.5), abs=0.1
    )


@pytest.mark.parametrize(
    "head",
    [b"", b"ID3 tags", b"OggS are", b"The wide sea", "hi".encode("utf-16"), b"\0\0\0\x18ftypheic"],
)
def test_text_and_photos_are_no_recordings(head):
    assert not is_recording(head)


def test_a_video_without_sound_shows_each_scene_once(read):
    colours = [(0, 0, 0)] * 2 + [(200, 0, 0)] * 40 + [(0, 200, 0)] * 4 + [(0, 0, 200)] * 2
    pictures = [np.full((90, 1536, 3), colour, np.uint8) for colour in colours]
    video = read(recorded(None, "mp4", pictures=pictures))
    shown = [Image.open(io.BytesIO(base64.b64decode(one.image.base64))) for one in video.frames]
    assert video.text == "A video of 0:48.\nFrames at 0:03, 0:43, 0:47.\nIt has no sound."
    assert [(one.size, np.argmax(one.getpixel((9, 9)))) for one in shown] == [
        ((768, 45), channel) for channel in range(3)
    ]


def test_a_playlist_is_not_followed(read, servers, tmp_path):
    site = servers(Site())
    (tmp_path / "other.wav").write_bytes(recorded(BEEP))
    for playlist in (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{site.url}/a.ts\n#EXT-X-ENDLIST\n",
        f"ffconcat version 1.0\nfile {tmp_path}/other.wav\n",
    ):
        with pytest.raises(InvalidInput, match="damaged"):
            read(b"ID3\x03\0\0\0\0\0\0" + playlist.encode())
    assert site.requests == []


def test_a_title_that_is_not_utf_8_is_no_damage():
    data = recorded(BEEP).replace(b"Lavf", b"R\xe9un")
    assert b"R\xe9un" in data
    assert Tracks(io.BytesIO(data)).duration == pytest.approx(3, abs=0.01)


def test_a_damaged_file_is_decoded_or_refused():
    chance = random.Random(1)
    for container, codec, options in FORMATS:
        whole = recorded(BEEP[-RATE:], container, codec, **options)
        for _ in range(12):
            data = bytearray(whole[: chance.choice([20, 200, len(whole) // 2, len(whole)])])
            for _ in range(chance.randrange(8)):
                data[chance.randrange(min(len(data), 1000))] = chance.randrange(256)
            with contextlib.suppress(InvalidInput):
                assert sum(map(len, Tracks(io.BytesIO(data)).sound(0, 5))) <= 5 * RATE


def test_wrong_times_and_sizes_are_refused_with_the_fix(read):
    with pytest.raises(InvalidInput, match="only 0:03 long"):
        read(recorded(BEEP), 60)
    with pytest.raises(InvalidInput, match="must be after the start"):
        read(recorded(BEEP), 2, 1)
    with pytest.raises(InvalidInput, match="Write it as 90, 1:30"):
        seconds_in("1:75")
    with pytest.raises(InvalidInput, match="one of tiny, base, small"):
        KIT.sources({"ERRANDRY_WHISPER": "huge"})
    assert [seconds_in(clock(time)) for time in range(0, 9000, 7)] == list(range(0, 9000, 7))


def test_long_speech_is_cut_into_windows_with_nothing_lost_or_heard_twice():
    sound = np.tile(spoken(f"{DOCTOR} {SCHOOL}"), 10)
    spans = [(at, at + len(part)) for at, part in passages(np.array_split(sound, 500))]
    assert all(end - start <= 30 * RATE for start, end in spans)
    for (_, end), (start, _) in pairwise([(0, 0), *spans, (len(sound), 0)]):
        assert start >= end
        assert np.abs(sound[end:start]).max(initial=0) < 0.05


def test_lines_end_at_full_stops_and_pauses_and_loops_are_cut():
    said = [(0, " Ask"), (1, " Dr."), (2, " Lee."), (3, " Well"), (6, " no")]
    lines = sentences(Word(at, at + 1, text) for at, text in said)
    assert ["".join(word.text for word in line) for line in lines] == [
        " Ask Dr. Lee.",
        " Well",
        " no",
    ]
    assert without_loops("Go" + " and on" * 30) == "Go and on [repeated]"
    assert without_loops("No, no, no: 1000000000000") == "No, no, no: 1000000000000"


def test_one_voice_is_one_speaker_and_two_are_two():
    lines = [DOCTOR, SCHOOL, THANKS, "Yes, of course.", "Who has seen my blue shoes?"]
    man, woman = ([voice_in(spoken(line, who)) for line in lines] for who in ("en-us", "en-us+f3"))
    assert speakers_of(man) == speakers_of(woman) == [1] * 5
    assert speakers_of([*woman[:2], *man, *woman[2:]]) == [1, 1, 2, 2, 2, 2, 2, 1, 1, 1]
    assert speakers_of([voice_in(silence(0)), voice_in(silence(1))]) == [1, 1]
