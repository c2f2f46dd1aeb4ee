# The defaults of gait_adapter_node. One params_file may hold this section and the classifier's.
/**/gait_adapter:
  ros__parameters:
    profiles: ""                 # empty: the example gait_profiles.yaml
    cap_to_trained_speeds: true  # false: profiles may go faster than the model's training covered
    allow_unsafe_model: false    # true: the model's known mistakes hold no surface back
    trust_site_map: false        # true: site_limit may raise the limit too, unless the IMU disagrees
    plausible: 0.13              # stricter surfaces that are together this probable tighten the limits
    plausible_on_map: 0.17       # the same on a trusted map, as a share of the named surfaces' probability
    low_confidence: 0.3          # summed probability needed to keep a profile
    high_confidence: 0.8         # summed probability needed to relax to one ...
    relax_after: 1.0             # ... for this many seconds
    classifier_timeout: 1.0      # seconds without a fresh estimate: the cautious profile
    command_timeout: 0.5         # seconds without a command: one zero
    stamped: auto                # auto follows cmd_vel_in; true is TwistStamped, false is Twist
    nav2_max_speed: 0.0          # the top speed of Nav2's controller; above 0, speed_limit is published
