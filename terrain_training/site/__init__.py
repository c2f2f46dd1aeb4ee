"""From drives with a pose to a map of the ground, and to a speed mask for Nav2."""

# The defaults: metres, about a Husky's; and seconds, those of Nav2's global costmap at 1 Hz.
ROBOT_WIDTH, COSTMAP_DELAY = 0.6, 1.0
