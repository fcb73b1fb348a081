"""The reader of sound files, and the choice between stereo audio and I and Q."""

import io
import os
import re
import struct
import tempfile
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from signals.recordings.arrays import glimpse, pair
from signals.recordings.raw import map_samples
from signals.recordings.recording import Channel, ReadSettings, Recording, damaged, first_of

_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_UNKNOWN_WAV_BYTES = 0x7FFF0000
"""A program that streams a WAV cannot know its size, and writes this or more."""
_MOST_MISSING = 0.01
"""The share by which an Ogg or MP3 stream may fall short of its header, which often only estimates."""
_ONE_SIGNAL = 0.05
"""Two channels carry one signal if at most this share of their power lies off one line in the I-Q plane."""
_SAME_SIGNAL = 0.01
"""They are copies if their difference has at most this share of one's power."""


def read_sound(path: Path, settings: ReadSettings) -> Recording:
    """WAV and its kin, FLAC, Ogg and MP3."""
    import soundfile

    with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as sound:  # for any name
        if (
            sound.format in ("WAV", "WAVEX", "RF64")
            and sound.subtype in _SAMPLE_BYTES
            and sound.endian != "BIG"
        ):
            length, channels = _wav_channels(path, sound)
        else:
            length, channels = _decoded_channels(path, sound)
    return replace(from_real_channels(str(path), length, channels), sample_rate_hz=float(sound.samplerate))


def from_real_channels(name: str, length: int, channels: list[Channel]) -> Recording:
    """An even count of channels is I and Q, unless the first two carry the same audio."""
    if len(channels) % 2:
        return Recording(name, length, channels[0], notes=first_of(len(channels)))
    left, right = channels[:2]
    both = Recording(name, length, pair(left, right), notes=first_of(len(channels) // 2, "I and Q pairs"))
    seen = glimpse(both.channel, length).astype(complex)
    if not np.isfinite(seen).all() or not _is_audio(seen - seen.mean()):
        return both
    side, channel = ("left", left) if seen.real.var() >= seen.imag.var() / 2 else ("right", right)
    return Recording(
        name, length, channel, notes=(f"the channels are not I and Q; the {side} is read as audio",)
    )


def _is_audio(x: np.ndarray) -> bool:
    """Whether left + j right is one real signal. So is BPSK at 0 Hz, but audio has little power there."""
    power = np.mean(np.abs(x) ** 2)
    if power == 0 or np.abs(np.mean(x**2)) < (1 - 2 * _ONE_SIGNAL) * power:
        return False
    size = min(len(x) // 8, 512)
    blocks = x[: len(x) // size * size].reshape(-1, size) * np.hanning(size)
    spectrum = np.mean(np.abs(np.fft.fft(blocks)) ** 2, axis=0)
    at_baseband = spectrum[:2].max() > spectrum.max() / 10
    return bool(np.var(x.real - x.imag) <= _SAME_SIGNAL * np.var(x.real) or not at_baseband)


def _wav_channels(path: Path, sound: Any) -> tuple[int, list[Channel]]:
    """Find the samples ourselves, as libsndfile believes a size field that recorders often leave wrong."""
    import soundfile

    with path.open("rb") as file:
        offset, size = _wav_data(path, file)
    frame_bytes = _SAMPLE_BYTES[sound.subtype] * sound.channels
    layout = {
        "samplerate": sound.samplerate,
        "channels": sound.channels,
        "subtype": sound.subtype,
        "format": "RAW",
    }
    dtype = "float64" if sound.subtype == "DOUBLE" else "float32"

    @lru_cache(maxsize=1)  # I and Q ask for the same frames in turn
    def frames(start: int, stop: int) -> np.ndarray:
        stored = np.fromfile(
            path, np.uint8, (stop - start) * frame_bytes, offset=offset + start * frame_bytes
        )
        file = io.BytesIO(stored.data)
        return soundfile.read(file, dtype=dtype, always_2d=True, endian="LITTLE", **layout)[0]

    def channel(number: int) -> Channel:
        return lambda start, stop: frames(start, stop)[:, number].copy()

    return size // frame_bytes, [channel(number) for number in range(sound.channels)]


def _wav_data(path: Path, file: IO[bytes]) -> tuple[int, int]:
    """Where the samples start, and their true size: as stated if a chunk follows, or else all the rest."""
    end, offset, long_size = path.stat().st_size, 12, None
    while True:
        file.seek(offset)
        tag, size = struct.unpack("<4sI", file.read(8))
        offset += 8
        if tag == b"data":
            break
        if tag == b"ds64":  # RF64 keeps its sizes here
            _, long_size = struct.unpack("<QQ", file.read(16))
        offset += size + size % 2
    stated, rest = size if long_size is None else long_size, end - offset
    if stated > rest:
        if long_size is not None or stated < _UNKNOWN_WAV_BYTES:
            raise damaged(path, f"{rest} of {stated} bytes of samples are there")
        return offset, rest
    stated += (rest - stated) // 2**32 * 2**32  # the 32-bit field wraps round
    return offset, stated if _starts_chunk(file, offset + stated, end) else rest


def _starts_chunk(file: IO[bytes], offset: int, end: int) -> bool:
    """Whether the file ends at `offset`, or goes on with a chunk or an ID3 tag after any padding byte."""
    file.seek(offset)
    following = file.read(9)
    header = following.removeprefix(b"\0")[:8]
    if (
        len(header) < 8
        or re.match(rb"ID3[\2-\4]\0", header)
        or (header[:3] == b"TAG" and end - offset <= 129)
    ):
        return True
    tag, size = struct.unpack("<4sI", header)
    return bool(re.fullmatch(rb"[\w ]{4}", tag)) and offset + 8 + size <= end


def _decoded_channels(path: Path, sound: Any) -> tuple[int, list[Channel]]:
    """Decode into a temporary file, since a seek in an Ogg stream can miss the sample asked for."""
    if re.search(r"^(riff|data) *: \d+ \(should be \d+\)", sound.extra_info, re.MULTILINE):
        raise damaged(path, "its header does not match its size")
    with tempfile.TemporaryFile() as decoded:
        while len(block := sound.read(2**18, "float32")):
            decoded.write(block.astype("<f4").tobytes())
        length, channels = map_samples(str(path), decoded, 0, decoded.tell(), "rf32", sound.channels)
    if length < (1 - _MOST_MISSING) * sound.frames:
        raise damaged(path, f"{length} of {sound.frames} samples are there")
    return length, channels
