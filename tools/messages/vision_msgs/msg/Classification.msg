std_msgs/Header header
ObjectHypothesis[] results
