"""`terrain map`."""

from argparse import Namespace

from terrain_classifier import Model
from terrain_classifier.gait.profiles import load_profiles

from ..messages import printable
from ..options import ReadOptions, chosen
from ..outputs import check_folder, check_own_page, write_folder
from ..recordings.collect import Files
from ..report import site_page
from ..report.markup import text_table
from ..site import nav2
from ..site.mapping import map_site
from ..site.mask import MapFile, Robot, Zones

PAGE = "index.html"


def run(arguments: Namespace) -> None:
    folder, model, profiles = arguments.output, Model.load(arguments.model), load_profiles(arguments.gait_profiles)
    robot = Robot(profiles, arguments.nav2_max_speed, arguments.robot_width, arguments.costmap_delay)
    like, zones = (MapFile(path) if path else None for path in (arguments.like, arguments.zones))
    setup = nav2.Nav2Setup(arguments.nav2_params, arguments.namespace)
    maps = [path for each in (like, zones) if each for path in (each.path, each.image)]
    check_own_page(folder / PAGE, site_page.TITLE)
    check_folder(folder, (*nav2.FILES, PAGE), [arguments.gait_profiles, arguments.nav2_params, *maps], arguments.force)

    data = Files(arguments.data, chosen(vars(arguments), ReadOptions))
    site = map_site(
        data.drives(limited=False), model, robot, like, Zones(zones) if zones else None, arguments.mounting_rpy
    )
    files = nav2.copy_of_edited_mask(folder) | nav2.mask_files(site.mask, site.grid, robot.nav2_max_speed)
    files |= setup.parameter_files(folder, site.surfaces.tracks[0].frame, robot.nav2_max_speed)
    write_folder(
        folder, files | {PAGE: site_page.render(site, [each.why for each in data.unreadable]).encode(errors="replace")}
    )
    limits = site_page.limits(site)
    print(text_table(limits.header, limits.rows))
    print(printable(f"\nLook at {folder / PAGE}. Nav2 needs {folder / nav2.PARAMETERS}."))
