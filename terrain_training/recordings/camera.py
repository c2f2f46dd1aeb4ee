"""Pictures from a bag's camera. Only the frames near the wanted moments are read, and one at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from terrain_classifier.errors import InputError

from ..messages import say_all
from .bags import decode, topics
from .bags.parts import opened, parts_of
from .bags.storage import Message, Periods, Storage, Topic, counts_of
from .recording import ReadOptions, Recording

# A frame shows a moment if it is within this many of the camera's periods, and within these seconds at the most.
_PERIODS, FURTHEST = 3, 2.0
# Pillow's mode and raw mode for each encoding of an Image. Bayer and YUV are shown in grey.
_RAW_MODES = {
    **{"rgb8": ("RGB", "RGB"), "rgba8": ("RGB", "RGBX"), "bgra8": ("RGB", "BGRX")},
    **dict.fromkeys(("bgr8", "8uc3"), ("RGB", "BGR")),
    **dict.fromkeys(("mono8", "8uc1", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"), ("L", "L")),
    **dict.fromkeys(("mono16", "yuv422", "uyvy"), ("L", "L;16")),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("L", "L;16B")),
}
_QUALITY = 70


def pictures(
    recording: Recording, samples: Sequence[int], options: ReadOptions, size: tuple[int, int] = (320, 240)
) -> list[bytes | None]:
    """For each sample's number, the nearest frame as a JPEG that fits `size`. None where no frame is near."""
    found: list[bytes | None] = [None] * len(samples)
    if recording.logged_at is None or recording.logged_after is None or not found:
        return found
    times = ((recording.logged_at + recording.logged_after[list(samples)].astype(float)) * 1e9).astype(np.int64)
    order, problems = np.argsort(times), []
    with opened(parts_of(recording.path)[0]) as storages:
        try:
            camera = topics.image_topic(counts_of(storages), options.image_topic)
        except InputError as error:
            camera, problems = None, [str(error)]
        for place, message in _nearest(storages, camera, times[order].tolist()) if camera else ():
            try:
                found[order[place]] = _thumbnail(message, size)
            except (InputError, OSError, ValueError, Image.DecompressionBombError) as error:
                cause = error if isinstance(error, InputError) else "they are no JPEG, PNG or whole raw image"
                problems.append(f"pictures on {message[0].name} cannot be shown: {cause}")
    say_all(f"{recording.name}: {problem}" for problem in problems)
    return found


def _nearest(storages: list[Storage], camera: Topic, times: list[int]) -> Iterator[tuple[int, Message]]:
    first, last = zip(*(storage.times() for storage in storages if storage.counts[camera]), strict=True)
    period = (max(last) - min(first)) / counts_of(storages)[camera]
    reach = int(min(_PERIODS * period, FURTHEST * 1e9))
    periods = Periods.around(times, reach)
    frames = (message for storage in storages for message in storage.messages_during(camera, periods))
    return ((place, frame) for place, frame in _paired(times, frames) if abs(frame[1] - times[place]) <= reach)


def _paired(times: list[int], frames: Iterable[Message]) -> Iterator[tuple[int, Message]]:
    """The nearest frame for each of the rising times."""
    place, previous = 0, None
    for frame in frames:
        while previous and place < len(times) and 2 * times[place] <= previous[1] + frame[1]:
            yield place, previous
            place += 1
        previous = frame
    if previous:
        yield from ((rest, previous) for rest in range(place, len(times)))


def _thumbnail(message: Message, size: tuple[int, int]) -> bytes:
    topic, _, data, _ = message
    picture: Image.Image
    if topic.type == topics.COMPRESSED_IMAGE:
        picture = Image.open(io.BytesIO(decode.compressed_image(data, topic.encoding)), formats=("JPEG", "PNG"))
    else:
        shape, encoding, step, pixels = decode.image(data, topic.encoding)
        if encoding.lower() not in _RAW_MODES:
            raise InputError(f"their encoding is {encoding!r}, and not such as rgb8, bgr8 or mono8")
        if step * shape[1] > len(pixels) or step < shape[0]:
            raise ValueError("its size is not that of its pixels")
        mode, raw_mode = _RAW_MODES[encoding.lower()]
        picture = Image.frombytes(mode, shape, pixels, "raw", raw_mode, step)
    picture.thumbnail(size)
    picture.convert("RGB").save(packed := io.BytesIO(), "JPEG", quality=_QUALITY)
    return packed.getvalue()
