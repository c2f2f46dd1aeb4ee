cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(vision_msgs msg/ObjectHypothesis.msg msg/Classification.msg DEPENDENCIES std_msgs)
ament_package()
