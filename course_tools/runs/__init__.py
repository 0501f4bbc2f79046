"""What `course train` puts around the loop: checkpoints, devices, DDP and reports."""
