# The defaults of classifier_node. Copy this file, edit it and pass it as params_file:=.
/**/terrain_classifier:
  ros__parameters:
    model: ""                      # empty: the shipped Husky A200 model
    hop: 32                        # samples between estimates, at the model's rate
    smoothing: 4.0                 # seconds; more is steadier and later, 0 is none
    mounting_rpy: [0.0, 0.0, 0.0]  # degrees; the IMU's pose in the frame that the model was trained in
    receive: auto                  # drain, subscription or auto
