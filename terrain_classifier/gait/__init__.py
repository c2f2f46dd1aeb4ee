"""From estimates to speed limits: the logic of the gait adapter, free of ROS and of clocks."""
