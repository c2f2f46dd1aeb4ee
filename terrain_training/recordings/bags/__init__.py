"""ROS 1 and ROS 2 bags, whole or as a killed recorder left them."""
