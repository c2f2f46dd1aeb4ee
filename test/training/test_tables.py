import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from support import HEADER, rumble

from terrain_classifier import InputError
from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording, sheet
from terrain_training.recordings.collect import collect

SAMPLES = rumble(0, 2, 0).round(6)
TIMES = np.arange(200) / 100
START = datetime(2024, 12, 31, 23, 59, 59)


def table(header=HEADER, time=lambda t: f"{t:.2f}", separator=",", cells=lambda row: row):
    rows = [[*([time(t)] if time else []), *map(str, cells(row))] for t, row in zip(TIMES, SAMPLES, strict=True)]
    return "\n".join([header.replace(",", separator), *map(separator.join, rows)]) + "\n"


def imu_fields(row):
    return [0, 0, 0, 1, *[0] * 9, *row[:3], *[0] * 9, *row[3:], *[0] * 9]


def field_names(prefix, dot, index):
    def sensor(name, axes):
        return [*(f"{prefix}{name}{dot}{a}" for a in axes), *(f"{prefix}{name}_covariance{index(i)}" for i in range(9))]

    return ",".join(
        sensor("orientation", "xyzw") + sensor("angular_velocity", "xyz") + sensor("linear_acceleration", "xyz")
    )


def xyz(*patterns, axes="xyz"):
    return ",".join(pattern.format(axis) for pattern in patterns for axis in axes)


def read(tmp_path, text, **options):
    (path := tmp_path / "run.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_recording(path, ReadOptions(**options))


SAME = {
    "clean": table(),
    "semicolons and decimal commas": table(separator=";").replace(".", ","),
    "tabs, CRLF and a BOM": "\ufeff" + table(separator="\t").replace("\n", "\r\n"),
    "aligned with spaces": table(separator="   "),
    "title, blank and repeated rows": "Run 3, wet\n\n" + table().replace("\n0.50", f"\n,,,,,,\n\n{HEADER}\n0.50"),
    "cut off": table() + "2.00,0.1",
    "long names": table("Time (s),Gyro X,GYRO_Y,gyro.z,Accel X [m/s^2],Accel Y [m/s²],linear_acceleration.z"),
    "units in names": table(
        "t_ms,gx (°/s),gy (deg/s),gz_dps,ax (g),ay [g],az_g",
        lambda t: f"{1e3 * t:.0f}",
        cells=lambda row: [*np.degrees(row[:3]), *row[3:] / 9.80665],
    ),
    "a row of units": table(
        HEADER + "\n[s],deg/s,deg/s,deg/s,-,-,-", cells=lambda row: [*np.degrees(row[:3]), *row[3:]]
    ),
    "milliseconds": table(time=lambda t: f"{1.7e12 + 1e3 * t:.0f}"),
    "microseconds": table(time=lambda t: f"{1e6 * t:.0f}"),
    "ISO dates": table(time=lambda t: f"{(START + timedelta(seconds=t)).isoformat()}Z"),
    "day-first dates": table(time=lambda t: (START + timedelta(seconds=t)).strftime("%d.%m.%Y %H:%M:%S.%f")),
    "clock times": table(time=lambda t: f"12:00:{t:06.3f}"),
    "rostopic echo": table(
        "%time,field.header.stamp," + field_names("field.", ".", str),
        lambda t: f"{1.6e18 + 3e9 * t:.0f},{5e9 + 1e9 * t:.0f}",
        cells=imu_fields,
    ),
    "ros2 topic echo": table("", lambda t: f"{int(t)},{round(t % 1 * 1e9)},imu", cells=imu_fields).replace(
        "\n1,0,", "\nA message was lost!!!\n1,0,"
    ),
    "PlotJuggler": table(
        "__time,/imu/data/header/stamp," + field_names("/imu/data/", "/", "[{}]".format) + ",/odom/twist/angular/x",
        lambda t: f"{9 + 2 * t:.3f},{t:.3f}",
        cells=lambda row: [*imu_fields(row), ""],
    ).replace("\n9.020", "\n9.010" + "," * 39 + "0.5\n9.020"),
    "MT Manager counter": "// Update Rate: 100.0Hz\n"
    + table("PacketCounter,Gyr_X,Gyr_Y,Gyr_Z,Acc_X,Acc_Y,Acc_Z", lambda t: str(round(65500 + 100 * t) % 65536), "\t"),
    "MT Manager ticks": table(
        "SampleTimeFine,Gyr_X,Gyr_Y,Gyr_Z,Acc_X,Acc_Y,Acc_Z,FreeAcc_X,FreeAcc_Y,FreeAcc_Z",
        lambda t: str(round(1e4 * t)),
        cells=lambda row: [*row, 0, 0, 0],
    ),
    "Xsens DOT, across the wrap of its clock": "sep=,\n"
    + table(
        "SampleTimeFine,Gyr_X,Gyr_Y,Gyr_Z,Acc_X,Acc_Y,Acc_Z,",
        lambda t: str(round(2**32 + 1e6 * (t - 1)) % 2**32),
        ", ",
        lambda row: [*np.degrees(row[:3]), *row[3:], ""],
    ),
    "EuRoC": table(
        "#timestamp [ns]," + xyz("w_RS_S_{} [rad s^-1]", "a_RS_S_{} [m s^-2]"),
        lambda t: str(round(1e9 * t) + 14 * 10**17),
    ),
    "PX4": table(
        "timestamp,accelerometer_timestamp_relative," + xyz("gyro_rad[{}]", "accelerometer_m_s2[{}]", axes="012"),
        lambda t: f"{5e8 + 1e6 * t:.0f},0",
    ),
    "WitMotion": table(
        "time,DeviceName," + xyz("As{}(°/s)", "Acc{}(g)", axes="XYZ"),
        lambda t: f"2024-5-7 9:5:{int(t)}:{round(t % 1 * 1000)},WT901",
        cells=lambda row: [*np.degrees(row[:3]), *row[3:] / 9.80665],
    ),
    "a phone's two accelerations": table(
        "timestamp," + xyz("linear_acceleration.{}", "gyroscope_lsm6.{}", "accelerometer_lsm6.{}"),
        cells=lambda row: [*row[3:] - [0, 0, 9.81], *row],
    ),
    "camel case and spreads": table(
        "loggingTime," + xyz("gyroRotation{}(rad/s)", "accelRaw{}", "accelStd{}", axes="XYZ"),
        cells=lambda row: [*row, 0, 0, 9],
    ),
    "an inner stamp of zero": table(
        "header.stamp.sec,header.stamp.nanosec,imu.header.stamp.sec,imu.header.stamp.nanosec,"
        + xyz("imu.angular_velocity.{}", "imu.linear_acceleration.{}"),
        lambda t: f"{int(t)},{round(t % 1 * 1e9)},0,0",
    ),
    "the sensor's clock before the host's": table("host_time,sensor_time" + HEADER[4:], lambda t: f"{3 * t},{t}"),
    "whole seconds beside a finer clock": table("time,millis" + HEADER[4:], lambda t: f"{int(t)},{1e3 * t:.0f}"),
    "every row forty times": re.sub(r"(?m)^\d.*\n", lambda row: 40 * row[0], table(time=lambda t: f"{1e3 * t:.0f}")),
    "cut off in a number, then zeros": table() + "2.00,1,2,3,4,5,-" + "\0" * 99,
    "a note of several lines in each row": re.sub(r"(?m)^(\d.*)$", r'\1,"a\nb\nc"', table(HEADER + ",note")),
    "comments between the rows": table().replace("\n0.50", "\n# paused, 3 s\n0.50"),
}


@pytest.mark.parametrize("block_length", [sheet.BLOCK_LENGTH, 7000])
@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_recording(tmp_path, monkeypatch, form, block_length):
    monkeypatch.setattr(sheet, "BLOCK_LENGTH", block_length)
    recording = read(tmp_path, SAME[form])
    np.testing.assert_allclose(recording.samples, SAMPLES, atol=1e-9)
    np.testing.assert_allclose(recording.stamps - recording.stamps[0], TIMES, atol=1e-6)


def test_options_name_what_cannot_be_known(tmp_path):
    text = table("clock,p,q,r,u,v,w", lambda t: f"{1e3 * t:.0f}", cells=lambda row: [*np.degrees(row[:3]), *row[3:]])
    recording = read(tmp_path, text, columns=tuple("pqruvw"), time_column="Clock", gyro_unit="deg/s")
    np.testing.assert_allclose(recording.samples, SAMPLES, atol=1e-9)
    assert recording.rate == pytest.approx(100)
    assert read(tmp_path, table(HEADER[5:], None), input_rate=50).rate == pytest.approx(50)
    assert read(tmp_path, table(time=lambda t: "0"), input_rate=50).rate == pytest.approx(50)
    assert read(tmp_path, table(), input_rate=50).rate == pytest.approx(100)
    assert read(tmp_path, SAME["MT Manager ticks"], time_column="SampleTimeFine").rate == pytest.approx(100)


def test_a_missing_value_and_an_absent_sensor_are_nan(tmp_path):
    assert np.isnan(read(tmp_path, table().replace(f",{SAMPLES[5, 1]},", ",,")).samples[5, 1])
    absent = table("", lambda t: f"{int(t)},{round(t % 1 * 1e9)},", cells=lambda row: imu_fields(row)[:28] + [-1] * 9)
    assert np.isnan(read(tmp_path, absent).samples[:, 3:]).all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        (HEADER, "no samples"),
        (table().encode("utf-16"), "UTF-8"),
        (table().partition("\n")[2], "no header"),
        (table(HEADER[5:], None), "--input-rate"),
        (table(time=lambda t: str(round(100 * t))), "--time-unit"),
        (table(time=lambda t: "" if t % 1 else str(t)), "no time in many rows"),
        (table().replace("time", "time (ms)"), "gives 100000 Hz.*--time-unit s gives 100 Hz"),
        (table(time=lambda t: f"{9 - t:.2f}"), "runs backwards"),
        (table(HEADER + "," + xyz("imu2_a{}"), cells=lambda row: [*row, *row[3:]]), "several columns"),
        (table().replace(",az", ",height"), "no column for acceleration z"),
        (table().replace("az", "az (ft/s2)"), "--accel-unit"),
        (table().replace("\n0.50,", "\n0.50,x"), "line 52: wx is 'x"),
        (table().replace("\n0.50", "\n0.49,1\n0.50"), "line 52 has too few"),
        (table().replace(".", ","), "line 2 has more values"),
        (table(HEADER + ",imu2_ax", cells=lambda row: [*row, 0]), "several columns"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"run\.csv: .*{words}"):
        read(tmp_path, text)


def test_a_row_without_a_time_is_left_out_and_named(tmp_path):
    recording = read(tmp_path, table().replace("\n0.50", "\n"))
    np.testing.assert_array_equal(recording.samples, np.delete(SAMPLES, 50, axis=0))
    assert recording.rate == pytest.approx(100) and "line 52 has no time" in recording.notes[0]


def test_rows_that_share_only_a_stamp_or_only_values_are_samples(tmp_path):
    assert len(read(tmp_path, table(time=lambda t: f"{t - round(100 * t) % 2 / 100:.2f}")).stamps) == 200
    assert len(read(tmp_path, table(cells=lambda row: SAMPLES[0])).stamps) == 200
    assert len(read(tmp_path, table() + table()).stamps) == 400


def test_plotjugglers_covariance_marks_a_sensor_absent(tmp_path):
    names = field_names("/imu/", "/", lambda i: f"/[{i // 3};{i % 3}]")
    recording = read(tmp_path, table(f"__time,{names}", cells=lambda row: imu_fields(row)[:28] + [-1] + [0] * 8))
    assert np.isnan(recording.samples[:, 3:]).all() and np.isfinite(recording.samples[:, :3]).all()
    assert "linear_acceleration_covariance[0] is -1 in 200" in recording.notes[0]


def with_column(name, cells):
    """`cells` maps rows to their last cell; other rows end before it."""
    header, *rows = table(f"{HEADER},{name}").splitlines()
    return "\n".join([header, *(f"{row},{cells[i]}" if i in cells else row for i, row in enumerate(rows))])


def test_a_label_column_is_filled_throughout_or_only_at_changes(tmp_path):
    at_changes = read(tmp_path, with_column("label", {20: "ice", 60: "Ice", 90: "-", 150: "mud"}))
    assert at_changes.spans == [("ice", 20, 90), ("-", 90, 150), ("mud", 150, 200)]
    with_holes = read(tmp_path, with_column("label", dict.fromkeys(range(20, 90), "ice") | {150: "mud"}))
    assert [span for span in with_holes.spans if span.label] == [("ice", 20, 90), ("mud", 150, 151)]


@pytest.mark.parametrize(
    ("name", "value", "options"),
    [("Speed", -0.5, {}), ("speed (km/h)", 1.8, {}), ("v_mm_s", 500, {"speed_column": "v"})],
)
def test_a_speed_column_reaches_half_a_second_beyond_its_readings(tmp_path, name, value, options):
    speeds = read(tmp_path, with_column(name, dict.fromkeys(range(0, 101, 10), value)), **options).speeds
    assert speeds.dtype == np.float32 and speeds[:150] == pytest.approx(0.5) and np.isnan(speeds[151:]).all()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("speed (rpm)", 3, "not in m/s"), ("speed", 500, "cannot be m/s"), ("speed,velocity", "1,2", "--speed-column")],
)
def test_a_doubtful_speed_is_unused_and_stops_nothing(tmp_path, name, value, words):
    recording = read(tmp_path, with_column(name, dict.fromkeys(range(200), value)))
    assert recording.speeds is None and words in recording.notes[0] and len(recording.stamps) == 200


def test_a_wheel_table_gives_speed_and_is_not_skipped(tmp_path):
    (folder := tmp_path / "ice").mkdir()
    (folder / "imu_1.csv").write_text(table())
    (folder / "pro_1.csv").write_text("time,velL,velR\n0,-1,1\n1,-1,-2\n2,-1,-2\n")
    found = collect([tmp_path], ReadOptions())
    assert found.skipped == [] and found.recordings[0].speeds[[0, 50, 150]] == pytest.approx([0, 0.75, 1.5])
    part = found.recordings[0].part(50, 150, "", "").part(50, 60, "", "")
    assert (part.offset, list(part.speeds)) == (100, [1.5] * 10)
