from datetime import datetime, timedelta

import numpy as np
import pytest
from support import HEADER, rumble

from terrain_classifier import InputError
from terrain_training.recordings import ReadOptions, read_recording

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
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_recording(tmp_path, form):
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
