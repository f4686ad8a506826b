# Gives the daemon a GPU: docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  primd:
    environment: !override
      PRIMD_DEVICE: cuda:0
    # The time to load, or to drain and save, 100 GiB at 50 MiB/s.
    healthcheck:
      start_period: 36m
    stop_grace_period: 36m
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
