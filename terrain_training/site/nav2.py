"""The files that give the mask to Nav2."""

import io
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from terrain_classifier import InputError

from ..messages import say
from ..outputs import is_edited
from .mask import Grid

MASK_IMAGE, MASK_YAML = "speed_mask.png", "speed_mask.yaml"
PARAMETERS, NODE_PARAMETERS = "nav2_params.yaml", "node_params.yaml"
FILES = (MASK_IMAGE, MASK_YAML, PARAMETERS, NODE_PARAMETERS)
# The names that Nav2's own launch file uses from Kilted on.
MASK_SERVER, INFO_SERVER = "speed_filter_mask_server", "speed_costmap_filter_info_server"
_IN_PERCENT = 1


class Nav2Setup:
    """The robot's Nav2: its namespace, and its own parameters if they were given."""

    def __init__(self, parameters: Path | None = None, namespace: str = "") -> None:
        if not re.fullmatch(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", namespace, re.ASCII):
            raise InputError(f"{namespace!r} is not a ROS namespace: give one such as /robot1")
        self._prefix = f"/{namespace.strip('/')}".rstrip("/")
        try:
            self._own = yaml.safe_load(parameters.read_bytes()) if parameters else {}
            costmap = self._own["global_costmap"]["global_costmap"]["ros__parameters"] if parameters else {}
            self._other_filters = [name for name in costmap.get("filters", []) if name not in ("", "speed_filter")]
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
            remedy = "name the one that you give to its launch file, with `global_costmap` at the top level"
            raise InputError(f"{parameters} is not Nav2's parameter file: {remedy}") from error

    def parameter_files(self, folder: Path, frame: str, nav2_max_speed: float) -> dict[str, bytes]:
        """Nav2's launch files put the namespace over a file's keys themselves. Other nodes need it in the keys."""
        # Absolute, since up to Jazzy the filter would look for a relative topic within the costmap's own namespace.
        mask, info = f"{self._prefix}/speed_filter_mask", f"{self._prefix}/speed_costmap_filter_info"
        nodes = {
            MASK_SERVER: _node(yaml_filename=str((folder / MASK_YAML).resolve()), topic_name=mask, frame_id=frame),
            INFO_SERVER: _node(type=_IN_PERCENT, filter_info_topic=info, mask_topic=mask, base=0.0, multiplier=1.0),
            "lifecycle_manager_speed_zone": _node(autostart=True, node_names=[MASK_SERVER, INFO_SERVER]),
            "gait_adapter": _node(nav2_max_speed=nav2_max_speed),
        }
        speed_filter = {
            "plugin": "nav2_costmap_2d::SpeedFilter",
            "enabled": True,
            "filter_info_topic": info,
            "speed_limit_topic": f"{self._prefix}/site_limit",
        }
        costmap = {"global_costmap": _node(filters=[*self._other_filters, "speed_filter"], speed_filter=speed_filter)}
        merged = _merged(self._own, nodes | {"global_costmap": costmap})
        use = "Give it to Nav2 as params_file" if self._own else "Only the mask's part: --nav2-params gives the whole"
        return {
            PARAMETERS: _yaml(f"Written by `terrain map`. {use}. See docs/site-map.md.", merged),
            NODE_PARAMETERS: _yaml(
                "Written by `terrain map`, for the nodes that Nav2's launch file does not start. See docs/site-map.md.",
                {f"/**/{name}": merged[name] for name in nodes},
            ),
        }


def mask_files(mask: Image.Image, grid: Grid, nav2_max_speed: float) -> dict[str, bytes]:
    settings = {"image": MASK_IMAGE, "mode": "raw", "resolution": grid.resolution, "origin": list(grid.origin)}
    # map_server demands these, though a raw map has no use for them.
    settings |= {"negate": 0, "occupied_thresh": 1.0, "free_thresh": 0.0}
    heading = f"A pixel's grey value is the speed limit, in percent of {nav2_max_speed:g} m/s. 0: nothing is known."
    return {MASK_IMAGE: png(mask), MASK_YAML: _yaml(heading, settings, flow=None)}


def copy_of_edited_mask(folder: Path) -> dict[str, bytes]:
    """Files that keep someone's painting under a free name, ready for --zones. None if the mask is as we wrote it."""
    image, settings = folder / MASK_IMAGE, folder / MASK_YAML
    if not (image.exists() and (is_edited(image) or is_edited(settings))):
        return {}
    names = (f"edited_mask_{number}" for number in count(1))
    name = next(name for name in names if not any(folder.glob(f"{name}.*")))
    say(f"{image} was edited, and is kept as {name}.png: to go on using it, give --zones {folder / name}.yaml")
    text = settings.read_bytes() if settings.exists() else b""
    return {f"{name}.png": image.read_bytes(), f"{name}.yaml": text.replace(image.stem.encode(), name.encode())}


def png(image: Image.Image) -> bytes:
    image.save(stream := io.BytesIO(), "PNG", compress_level=3)
    return stream.getvalue()


def _node(**parameters: object) -> dict[str, object]:
    return {"ros__parameters": parameters}


def _merged(theirs: Any, ours: Any) -> Any:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}


def _yaml(heading: str, content: Mapping[str, object], flow: bool | None = False) -> bytes:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=flow, width=1000)
    return f"# {heading}\n{text}".encode()
