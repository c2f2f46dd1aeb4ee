"""The two YAML files that give the mask to Nav2."""

from pathlib import Path

import yaml

from .grid import Grid

MASK_IMAGE, MASK_YAML, PARAMETERS = "speed_mask.png", "speed_mask.yaml", "nav2_params.yaml"
# The names that Nav2's own launch file uses from Kilted on.
MASK_SERVER, INFO_SERVER = "speed_filter_mask_server", "speed_costmap_filter_info_server"
_MASK_TOPIC, _INFO_TOPIC = "/speed_filter_mask", "/speed_costmap_filter_info"
_PERCENT = 1
_PARAMETERS_HEADING = """\
# Written by `terrain map`. Put these in Nav2's parameter file, over any of the same name: see docs/site-map.md.
# If the costmap has `filters` already, add speed_filter to them.
"""


def mask_yaml(grid: Grid, nav2_max_speed: float) -> bytes:
    settings = {"image": MASK_IMAGE, "mode": "raw", "resolution": grid.resolution, "origin": list(grid.origin)}
    # map_server demands these, though a raw map has no use for them.
    settings |= {"negate": 0, "occupied_thresh": 1.0, "free_thresh": 0.0}
    heading = f"# A pixel's grey value is the speed limit, in percent of {nav2_max_speed:g} m/s. 0 is no limit.\n"
    return (heading + yaml.safe_dump(settings, sort_keys=False, default_flow_style=None)).encode()


def parameters_yaml(folder: Path, frame: str, nav2_max_speed: float) -> bytes:
    mask = {"yaml_filename": str((folder / MASK_YAML).resolve()), "topic_name": _MASK_TOPIC, "frame_id": frame}
    info = {"type": _PERCENT, "filter_info_topic": _INFO_TOPIC, "mask_topic": _MASK_TOPIC}
    speed_filter = {
        "plugin": "nav2_costmap_2d::SpeedFilter",
        "enabled": True,
        "filter_info_topic": _INFO_TOPIC,
        "speed_limit_topic": "/speed_limit_in",
    }
    nodes = {
        MASK_SERVER: _node(**mask),
        INFO_SERVER: _node(**info, base=0.0, multiplier=1.0),
        "lifecycle_manager_speed_zone": _node(autostart=True, node_names=[MASK_SERVER, INFO_SERVER]),
        "global_costmap": {"global_costmap": _node(filters=["speed_filter"], speed_filter=speed_filter)},
        "gait_adapter": _node(nav2_max_speed=nav2_max_speed),
    }
    return (_PARAMETERS_HEADING + yaml.safe_dump(nodes, sort_keys=False, allow_unicode=True, width=1000)).encode()


def _node(**parameters: object) -> dict[str, object]:
    return {"ros__parameters": parameters}
