"""The `ros2 bag play` command behind the launch argument `bag:=`."""

import re

# The classifier's log line once it has subscribed; the group is its resolved topic.
LISTENING = re.compile(r"listening on (/[\w/]+)")


def bag_play_command(bag: str, recorded_topic: str, listened_topic: str, clock: bool) -> list[str]:
    """Plays one topic only, so a recorded `cmd_vel` can never reach a robot."""
    recorded = "/" + recorded_topic.lstrip("/")
    # The delay lets discovery finish before the first message.
    command = ["ros2", "bag", "play", bag, "--topics", recorded, "--delay", "1", "--disable-keyboard-controls"]
    if recorded != listened_topic:
        command += ["--remap", f"{recorded}:={listened_topic}"]
    return [*command, "--clock"] if clock else command
