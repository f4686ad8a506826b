# Every selector starts with the same job, to which the chart adds the labels of its release.
groups:
  - name: primd
    rules:
      - alert: PrimdDown
        expr: absent(primd_build_info{job="primd"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of primd has answered Prometheus for 5 minutes.
          action: >-
            See whether the pods wait for a GPU, a volume or a Secret, and read their logs. One that
            loads its arrays does not answer yet. If they serve, let Prometheus reach their metrics
            port.

      - alert: PrimdReplicaDown
        expr: up{job="primd"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has not answered Prometheus for 5 minutes."
          action: >-
            Read its log. It does not answer while it loads its arrays. Exit code 2 means a wrong
            flag or file of credentials, and 1 a missing file, a state directory that it cannot use,
            or a missing or failed device.

      # The count of scrapes falls however busy the new run is, unless the last was scraped only
      # once. A restart that the next rule explains is left to it, so their windows must be equal.
      - alert: PrimdRestarting
        expr: |
          (
            resets(exposer_scrapes_total{job="primd"}[15m]) > 0
            or resets(process_cpu_seconds_total{job="primd"}[15m]) > 0
          ) unless ignoring (device) min_over_time(primd_device_healthy{job="primd"}[15m]) == 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has restarted, and lost the arrays that it had not saved."
          action: >-
            Unless that was planned, read the log of the last run. If its device failed, look for
            Xid errors in the kernel's log. If it was killed for memory, raise the overhead in its
            memory limit.

      # The daemon exits two seconds after a failure, so most are seen only as a restart.
      - alert: PrimdDeviceFailed
        expr: min_over_time(primd_device_healthy{job="primd"}[15m]) == 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} failed."
          action: >-
            Look for the CUDA error in the daemon's log, and for Xid errors in the kernel's.
            If it happens again on that GPU, drain the node.

      - alert: PrimdRequestsFailing
        expr: |
          sum without (operation, code) (
            rate(primd_requests_total{job="primd", code=~"INTERNAL|UNAVAILABLE|UNKNOWN|DATA_LOSS"}[5m])
          ) / sum without (operation, code) (rate(primd_requests_total{job="primd"}[5m])) > 0.01
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
          action: >-
            The fault is not the callers'. Find the code on the dashboard, and the cause in the
            log and in the clients' errors.

      - alert: PrimdRequestsRefused
        expr: |
          rate(primd_tenant_refusals_total{job="primd", reason=~"QUEUE_FULL|QUOTA_FULL|OUT_OF_MEMORY"}[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps refusing {{ $labels.tenant }} with {{ $labels.reason }}."
          action: >-
            For QUEUE_FULL add replicas or slow the tenant. For QUOTA_FULL delete arrays or raise
            the limit that the error names. For OUT_OF_MEMORY see what else uses the memory of the
            device or the host, whichever the error names.

      - alert: PrimdQueueSlow
        expr: |
          histogram_quantile(0.99, sum without (operation, stage) (
            rate(primd_request_stage_duration_seconds_bucket{job="primd", stage="queue"}[5m])
          )) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One request in 100 waits over 250 ms on {{ $labels.instance }}."
          action: >-
            If the lanes are busy, add replicas. If not, requests wait for arrays that others
            write, so spread the writes over more arrays.

      - alert: PrimdLanesSaturated
        expr: avg without (lane) (rate(primd_lane_busy_seconds_total{job="primd"}[5m])) > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The lanes of {{ $labels.device }} on {{ $labels.instance }} are over 90% busy."
          action: >-
            Add replicas. If transfers take most of the time, keep the inputs in resident arrays.

      - alert: PrimdArrayMemoryLow
        expr: primd_resident_bytes{job="primd"} / primd_resident_quota_bytes{job="primd"} > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Arrays take over 90% of their room on {{ $labels.device }} of {{ $labels.instance }}."
          action: >-
            Nothing is ever evicted. Find the tenant on the dashboard, and have it delete named
            arrays or give them leases.

      - alert: PrimdCredentialsStale
        expr: primd_credentials_current{job="primd"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refuses its changed tokens or certificates."
          action: >-
            Mend the file that its log names, or the daemon may not start again. Until then only
            the old tokens that the file still mentions are sure to work, and the old certificates
            stay in use. A new token needs at least 16 bytes.

      - alert: PrimdCertificateExpiring
        expr: primd_certificate_expiry_timestamp_seconds{job="primd"} - time() < 7 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 7 days left."
          action: Replace the certificate and its key. The daemon needs no restart.

      - alert: PrimdUnauthenticatedCalls
        expr: rate(primd_unauthenticated_total{job="primd"}[5m]) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refuses over one call a second for its credentials."
          action: >-
            Look for a client with a withdrawn token or an expired certificate, and for a token
            file that is missing or wrong. Otherwise someone may be guessing, so narrow who can
            reach the port.

      # With saving off every name counts as "off", and the other metrics of saving are absent.
      - alert: PrimdSavingFails
        expr: primd_named_arrays{job="primd", state="failing"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot save {{ $value }} named arrays."
          action: >-
            Do not restart it, or they will be lost or behind. Its log gives the cause, and primctl
            ls the names. Make room on the disk or delete names. If the daemon has no state
            directory, give it one, or --state-dir none.

      - alert: PrimdArraysBehindOrLost
        expr: primd_named_arrays{job="primd", state=~"behind|lost"} > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} named arrays of {{ $labels.instance }} are {{ $labels.state }}, and calls on them fail."
          action: >-
            Find them with primctl ls, and the cause in the log of the start. Have their owner
            replace or delete them. One that is behind can also be taken as it was at its
            checkpoint, with primctl accept.

      - alert: PrimdChangesUnsaved
        expr: |
          primd_state_unsaved_seconds{job="primd"} > 30 * 60
          unless ignoring (state) primd_named_arrays{job="primd", state="failing"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has changes that have waited over 30 minutes to be saved."
          action: >-
            A crash would lose them. If the dashboard shows steady writing, the disk is too slow. If
            not, an array is written without a pause in which to save it, and primctl ls shows it as
            pending.

      # Not a ratio, which would miss a disk that was full before anything was saved.
      - alert: PrimdStateRoomLow
        expr: |
          primd_state_room_bytes{job="primd"}
          <= 0.1 * (primd_state_room_bytes{job="primd"} + primd_state_bytes{job="primd"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has at most 10% of its room for checkpoints left."
          action: >-
            Delete names, or enlarge the volume and --max-state-bytes. To save an array again takes
            room for its old and its new file at once.

      - alert: PrimdSlotsLow
        expr: primd_slots{job="primd"} / primd_slots_limit{job="primd"} > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Clients of {{ $labels.instance }} have over 90% of its slots."
          action: >-
            At the limit no call fails, but large ones on the local path slow down. Raise
            --max-slots, and the memory of the clients, or run fewer clients on the node.

      - alert: PrimdStreamsLow
        expr: primd_streams{job="primd"} / primd_streams_limit{job="primd"} > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has over 90% of its streams open."
          action: >-
            At the limit new streams are refused, by gRPC and by the local path. Look for programs
            that make many clients and do not close them, or raise --max-streams.

      - alert: PrimdRequestsSlow
        expr: |
          rate(primd_slow_requests_total{job="primd"}[5m])
          / sum without (operation, code) (rate(primd_requests_total{job="primd"}[5m])) > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests of {{ $labels.instance }} are slow."
          action: >-
            The lines "slow request" in its log give the tenant, and where the time went. If such
            requests are expected, raise --slow-request-seconds.
