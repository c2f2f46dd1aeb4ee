from glob import glob

from setuptools import find_packages, setup

NAME = "terrain_classifier"
NODES = ("classifier_node", "gait_adapter_node", "simulator_node")
SHARED = {"launch": "*.launch.py", "config": "*", "models": "*"}

setup(
    name=NAME,
    version="0.4.0",
    description="Names the surface under a robot from its IMU, and limits the gait to suit.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["terrain_classifier*", "terrain_training*"]),
    package_data={NAME: ["py.typed"], "": ["*.html", "*.css", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/{pattern}")) for folder, pattern in SHARED.items()),
    ],
    install_requires=["numpy>=1.21"],
    extras_require={
        "train": [
            "matplotlib>=3.7",
            "mcap>=1.1",
            "pandas>=2.2",
            "pillow>=10.1",
            "pyyaml>=5.4",
            "rosbags>=0.11",
            "scikit-learn>=1.5",
            "scipy>=1.11",
            "threadpoolctl>=3.1",
            "tqdm>=4.60",
            # The same library, without 300 MB of GPU code.
            "xgboost-cpu>=2.1; sys_platform == 'linux' and platform_machine == 'x86_64'",
            "xgboost>=2.1; sys_platform != 'linux' or platform_machine != 'x86_64'",
            "zstandard>=0.21",
        ],
        "test": ["hypothesis", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "terrain = terrain_training.cli:main",
            *(f"{node} = {NAME}.ros.main:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
