"""The headers that `ros2 topic echo --csv` leaves out. It writes only a message's values, in order."""

from .. import sheet

_STAMP = ["header.stamp.sec", "header.stamp.nanosec", "header.frame_id"]


def _fields(part: str, axes: str = "xyz") -> list[str]:
    return [f"{part}.{axis}" for axis in axes]


def _covariance(part: str, size: int) -> list[str]:
    return [f"{part}_covariance{index}" for index in range(size)]


IMU = [
    *_STAMP,
    *(*_fields("orientation", "xyzw"), *_covariance("orientation", 9)),
    *(*_fields("angular_velocity"), *_covariance("angular_velocity", 9)),
    *(*_fields("linear_acceleration"), *_covariance("linear_acceleration", 9)),
]
ODOMETRY = [
    *(*_STAMP, "child_frame_id"),
    *(*_fields("pose.pose.position"), *_fields("pose.pose.orientation", "xyzw"), *_covariance("pose", 36)),
    *(*_fields("twist.twist.linear"), *_fields("twist.twist.angular"), *_covariance("twist", 36)),
]


def head_for(lines: list[str], header: list[str]) -> sheet.Head | None:
    """If a line holds the values of this header."""
    for head in sheet.heads(lines):
        if len(head.cells) == len(header) and head.cells[0].isdigit() and head.cells[1].isdigit():
            return sheet.Head(head.separator, head.line - 1, header)
    return None
