"""Text tables of IMU samples."""
