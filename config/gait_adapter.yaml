# The defaults of gait_adapter_node. One params_file may hold this section and the classifier's.
/**/gait_adapter:
  ros__parameters:
    profiles: ""             # empty: the example gait_profiles.yaml
    stamped: false           # true: commands are TwistStamped
    plausible: 0.2           # a stricter surface this probable tightens the limits
    low_confidence: 0.5      # below this: the cautious profile
    high_confidence: 0.8     # needed to relax ...
    relax_after: 2.0         # ... for this many seconds
    classifier_timeout: 1.0  # seconds without an estimate: the cautious profile
    command_timeout: 0.5     # seconds without a command: one zero
