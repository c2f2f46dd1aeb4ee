name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  robot:
    name: ${{ matrix.distro }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: ros:${{ matrix.distro }}-ros-base
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, lyrical]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/terrain_classifier
      - name: Install dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --rosdistro "$ROS_DISTRO" -y
      - name: Build
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
      - name: Test the robot side, live and through launch
        env:
          TERRAIN_TEST_GROUPS: robot live launch
        run: |
          source install/setup.bash
          cd src/terrain_classifier
          python3 -m pytest test/robot test/live
