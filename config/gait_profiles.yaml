# An example for the shipped model's surfaces. The limits are not tuned on any robot: set your own.
# Speeds in m/s, turn rates in rad/s, accelerations in m/s^2 and rad/s^2.
cautious:
  gait: cautious
  max_speed: 0.25
  max_sideways_speed: 0.1
  max_turn_rate: 0.4
  max_acceleration: 0.25
  max_turn_acceleration: 0.5

surfaces:
  ice:
    gait: creep
    max_speed: 0.3
    max_sideways_speed: 0.1
    max_turn_rate: 0.4
    max_acceleration: 0.25
    max_turn_acceleration: 0.5
  snow: &soft
    gait: walk
    max_speed: 0.6
    max_sideways_speed: 0.25
    max_turn_rate: 0.8
    max_acceleration: 0.6
    max_turn_acceleration: 1.2
  sandy_loam: *soft
  asphalt: &firm
    gait: trot
    max_speed: 1.0
    max_sideways_speed: 0.5
    max_turn_rate: 1.5
    max_acceleration: 1.5
    max_turn_acceleration: 3.0
  flooring: *firm
