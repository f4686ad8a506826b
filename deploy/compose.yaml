# For one machine: nothing here asks for credentials, so every port is published on loopback alone.
name: primd

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  primd:
    <<: *confined
    image: ${PRIMD_IMAGE:-primd:0.2.0}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [--insecure, "--advertise=127.0.0.1:50051"]
    environment:
      PRIMD_DEVICE: cpu
      PRIMD_MAX_ARRAY_BYTES: 2GiB
    read_only: true
    ports: ["127.0.0.1:50051:50051"]
    volumes:
      - state:/var/lib/primd
    healthcheck:
      test: [CMD, primctl, --timeout, "5", info]
      interval: 10s
      start_period: 2m
    # 75 s to drain, and the time to save PRIMD_MAX_ARRAY_BYTES at 50 MiB/s.
    stop_grace_period: 2m

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
    read_only: true
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./helm/primd/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      # Or there would be an administrator with a well-known password.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/primd.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./helm/primd/files/dashboard.json:/etc/grafana/dashboards/primd.json:ro

volumes:
  state:
  prometheus:
