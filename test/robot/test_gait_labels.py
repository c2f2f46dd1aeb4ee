"""Profile files keep working with models whose labels were made before signs and marks were kept."""

import pytest

from terrain_classifier.files import shipped
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.labels import words_only


def renamed(tmp_path, **names):
    text = shipped("config/gait_profiles.yaml").read_text()
    for old, new in names.items():
        text = text.replace(f"  {old}:", f'  "{new}":')
    (path := tmp_path / "gaits.yaml").write_text(text, encoding="utf-8")
    return load_profiles(path)


@pytest.mark.parametrize("name", ["sand<2mm", "ice -5", "बर्फ़", "น้ำแข็ง"])
def test_an_old_label_finds_its_profile(tmp_path, name):
    profiles, label = renamed(tmp_path, ice=name), words_only(name)
    assert profiles.of(label).gait == "creep"
    assert profiles.lacking([label, "lava"]) == ["lava"] and len(profiles.unused([label])) == 4


def test_an_old_label_that_merged_two_names_takes_the_stricter(tmp_path):
    assert renamed(tmp_path, ice="ice -5", asphalt="ice +5").of("ice_5").gait == "creep"
