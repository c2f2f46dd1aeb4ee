"""Pictures from a bag's camera. Only the frames near the wanted moments are read, and one at a time."""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from terrain_classifier import InputError

from ..messages import say_all
from ..options import ReadOptions
from .bags.decode import Cursor, text
from .bags.storage import Message, Periods, Storage, Topic, absolute, counts_of, messages_of, of_type, opened, parts_of
from .recording import Recording

COMPRESSED_IMAGE, IMAGE = "sensor_msgs/CompressedImage", "sensor_msgs/Image"
# A frame shows a moment if it is within this many of the camera's periods, and within these seconds at the most.
_PERIODS, _FURTHEST = 3, 2.0
# The channels of a pixel for an Image's encodings. L is grey. Y is the brightness of a colour camera, shown in grey.
_CHANNELS = {
    "rgb(8|16)": "RGB",
    "rgba(8|16)": "RGBA",
    "bgr(8|16)|(8|16)uc3": "BGR",
    "bgra(8|16)|(8|16)uc4": "BGRA",
    "bayer_[rgb]{4}(8|16)": "Y",
    "yuv422|uyvy": "UY",
    "yuv422_yuy2|yuyv": "YU",
    "mono(8|16)|(8|16)uc1": "L",
}


def pictures(
    recording: Recording, samples: Sequence[int], options: ReadOptions, size: tuple[int, int] = (320, 240)
) -> list[bytes | None]:
    """For each sample's number, the nearest frame as a JPEG that fits `size`. None where no frame is near."""
    found: list[bytes | None] = [None] * len(samples)
    if recording.logged_at is None or recording.logged_after is None or not found:
        return found
    times = ((recording.logged_at + recording.logged_after[list(samples)].astype(float)) * 1e9).astype(np.int64)
    order, problems = np.argsort(times), list[str]()
    with opened(parts_of(recording.path)[0]) as storages:
        for camera in _cameras(storages, options.image_topic, problems):
            for place, message in _nearest(storages, camera, times[order].tolist()):
                try:
                    found[order[place]] = _thumbnail(_picture(message), size)
                except InputError as error:
                    problems.append(f"pictures on {camera.name} cannot be shown: {error}")
            if any(found):
                break
    say_all(f"{recording.name}: {problem}" for problem in problems)
    return found


def _cameras(storages: list[Storage], wanted: str | None, problems: list[str]) -> list[Topic]:
    """The likeliest to show the ground ahead comes first."""
    cameras = of_type(counts_of(storages), COMPRESSED_IMAGE, IMAGE)
    if not wanted:
        return sorted(cameras.values(), key=lambda camera: _rank(next(messages_of(storages, camera))))
    if absolute(wanted) in cameras:
        return [cameras[absolute(wanted)]]
    remedy = f": choose one of {', '.join(cameras)} with --image-topic" if cameras else ""
    problems.append(f"it has no pictures on {absolute(wanted)}{remedy}")
    return []


def _rank(first: Message) -> tuple[int, ...]:
    """Colour, then grey, then 16-bit grey as from a lidar or a depth camera. The name only settles ties."""
    try:
        mode = _picture(first).mode
    except InputError:
        return (3,)
    name = first[0].name.lower()
    unlikely = [len(re.findall(words, name)) for words in ("depth|disparity|mask", "rear|back|infra|therm")]
    return {"L": 1, "I;16": 2}.get(mode, 0), *unlikely, not re.search("front|colou?r|rgb", name)


def _nearest(storages: list[Storage], camera: Topic, times: list[int]) -> Iterator[tuple[int, Message]]:
    """The place of each of the rising times that has a frame near, with the nearest."""
    first, last = zip(*(storage.times for storage in storages if storage.counts[camera]), strict=True)
    period = (max(last) - min(first)) / counts_of(storages)[camera]
    reach = int(min(_PERIODS * period, _FURTHEST * 1e9))
    periods: Periods = []
    for time in times:
        start = periods.pop()[0] if periods and time - reach <= periods[-1][1] else time - reach
        periods.append((start, time + reach))
    frames = messages_of(storages, camera, periods)
    frame, following = next(frames, None), next(frames, None)
    for place, time in enumerate(times):
        while frame and following and frame[1] + following[1] < 2 * time:
            frame, following = following, next(frames, None)
        if frame and abs(frame[1] - time) <= reach:
            yield place, frame


def _picture(message: Message) -> Image.Image:
    cursor = Cursor([message])
    cursor.header()
    try:
        if cursor.topic.type == IMAGE:
            return _raw_picture(cursor)
        cursor.skip_string()  # The name of the format.
        picture = Image.open(io.BytesIO(cursor.strings()[0]), formats=("JPEG", "PNG"))
        picture.load()
    except InputError:
        raise
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("they are no JPEG, PNG or whole raw image") from error
    return picture


def _raw_picture(cursor: Cursor) -> Image.Image:
    """From the fields of an Image that follow its header."""
    height, width = cursor.take("u4", 2)[0].tolist()
    encoding = text(cursor.strings()[0])
    is_bigendian, step = cursor.take("u1", 1).item(), cursor.take("u4", 1).item()
    channels = next((each for names, each in _CHANNELS.items() if re.fullmatch(names, encoding.lower())), "")
    if not channels:
        raise InputError(f"their encoding is {encoding!r}, and not such as rgb8, bgr8 or mono8")
    if not height * width or step < width * len(channels):
        raise ValueError("its size is not that of its pixels")
    value = np.dtype(np.uint16 if "16" in encoding else np.uint8)
    shape, strides = (height, width, len(channels)), (step, len(channels) * value.itemsize, value.itemsize)
    pixels = np.ndarray(shape, value.newbyteorder(">" if is_bigendian else "<"), cursor.strings()[0], strides=strides)
    if channels == "L":
        return Image.fromarray(pixels[:, :, 0].astype(value))
    shown = [channels.index(each) for each in ("YYY" if "Y" in channels else "RGB")]
    return Image.fromarray(_in_8_bits(pixels[:, :, shown]))


def _in_8_bits(pixels: np.ndarray) -> np.ndarray:
    """The highest that are in use, since a sensor of 10 or 12 bits leaves the rest of 16 empty."""
    return (pixels >> max(0, int(pixels.max()).bit_length() - 8)).astype(np.uint8)


def _thumbnail(picture: Image.Image, size: tuple[int, int]) -> bytes:
    if picture.mode == "I;16":
        picture = Image.fromarray(_in_8_bits(np.asarray(picture)))
    picture.thumbnail(size)
    picture.convert("RGB").save(packed := io.BytesIO(), "JPEG", quality=70)
    return packed.getvalue()
