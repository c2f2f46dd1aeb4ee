"""`make demo`: runs the live nodes on a short drive and prints what a controller receives."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from terrain_classifier.labels import normalise

from .isolation import isolated

NAMESPACE = "/terrain_demo"
SCRIPT = "asphalt:8, ice:8, snow:8, stationary:4, snow:4, no_data:2, flooring:7"
WISHED_SPEED = 1.0
COMMAND_PERIOD, REPEAT_PERIOD = 0.1, 1.0
ROW = "{:>6}  {:<11} {:<11} {:>10}  {:<9} {:>7}"
WHY = "        -> {}"


def start(executable: str, *arguments: str, ros: tuple[str, ...] = ()) -> "subprocess.Popen[bytes]":
    command = [str(Path(sys.executable).with_name(executable)), *arguments]
    return subprocess.Popen([*command, "--ros-args", "-r", f"__ns:={NAMESPACE}", "--log-level", "error", *ros])


def watch(processes: list["subprocess.Popen[bytes]"], truth: str) -> None:
    """Plays the controller until one of the processes ends."""
    import rclpy  # Only now that the environment is isolated.
    from diagnostic_msgs.msg import DiagnosticArray
    from geometry_msgs.msg import Twist
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from rclpy.signals import SignalHandlerOptions
    from std_msgs.msg import String
    from vision_msgs.msg import Classification

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("controller", namespace=NAMESPACE)
    latest, started = {"truth": truth, "label": "", "confidence": "", "gait": "", "speed": ""}, time.monotonic()
    shown: tuple[float, tuple[str, ...]] = (0.0, ())
    explained: set[str] = set()
    limit = ("", "")

    def show() -> None:
        nonlocal shown
        now, state = time.monotonic() - started, (latest["truth"], latest["label"], latest["gait"])
        if latest["label"] and (state != shown[1] or now - shown[0] > REPEAT_PERIOD):
            shown = now, state
            print(ROW.format(f"{now:.1f}", *latest.values()), flush=True)

    def hear(message: Classification) -> None:
        latest.update(label=message.results[0].class_id, confidence=f"{message.results[0].score:.2f}")

    def explain(message: DiagnosticArray) -> None:
        """Prints the adapter's own account of each new limit, and once, what training caps."""
        nonlocal limit
        status = message.status[0]
        values = {entry.key: entry.value for entry in status.values}
        for note in {values[key] for key in ("capped", "without_speeds") if key in values} - explained:
            explained.add(note)
            print(WHY.format(note), flush=True)
        if "gait" in values and (values["gait"], values["max_speed"]) != limit:
            limit = values["gait"], values["max_speed"]
            print(WHY.format(status.message), flush=True)

    def command() -> None:
        show()
        wish = Twist()
        wish.linear.x = 0.0 if latest["truth"] == "stationary" else WISHED_SPEED
        wishes.publish(wish)

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    wishes = node.create_publisher(Twist, "cmd_vel_in", 10)
    node.create_timer(COMMAND_PERIOD, command)
    node.create_subscription(Classification, "terrain/classification", hear, 10)
    node.create_subscription(String, "terrain/truth", lambda message: latest.update(truth=message.data), 10)
    node.create_subscription(String, "terrain/gait", lambda message: latest.update(gait=message.data), latched)
    node.create_subscription(Twist, "cmd_vel", lambda message: latest.update(speed=f"{message.linear.x:.2f}"), 10)
    node.create_subscription(DiagnosticArray, "/diagnostics", explain, 10)
    print(ROW.format("time", "truth", "label", "confidence", "gait", "cmd_vel"), flush=True)
    while all(process.poll() is None for process in processes):
        rclpy.spin_once(node, timeout_sec=0.1)


@isolated()
def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    recording, model = os.environ.get("RECORDING", ""), os.environ.get("MODEL", "")
    chosen = ("-p", f"model:={json.dumps(model)}") if model else ()
    if model:
        print("Surfaces that config/gait_profiles.yaml does not list keep the cautious gait.")
    if recording:
        print(f"Replaying {recording}. The truth column is the name of its folder.")
        source = start("terrain", "replay", str(Path(recording).expanduser().resolve()))
    else:
        print(f"A synthetic drive, which shows the wiring and not the accuracy. It asks for {WISHED_SPEED} m/s.")
        source = start("simulator_node", ros=("-p", "loop:=false", *(chosen or ("-p", f"script:='{SCRIPT}'"))))
    processes = [source, start("classifier_node", ros=chosen), start("gait_adapter_node")]
    try:
        watch(processes, normalise(Path(recording).resolve().parent.name) if recording else "")
    except KeyboardInterrupt:
        pass
    finally:
        for process in processes:
            process.terminate()
    return max(0, *(process.wait() for process in processes))


if __name__ == "__main__":
    sys.exit(main())
