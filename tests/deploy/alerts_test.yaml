# For `promtool test rules`. Samples are a minute apart. In each case the alert is first quiet, and
# then fires for the instance "bad" but not for "good", which comes close.
rule_files:
  - ../../deploy/helm/primd/files/alerts.yaml
evaluation_interval: 1m
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - series: primd_build_info{job="primd", instance="bad"}
        values: 1 stale
      - series: primd_build_info{job="primd", instance="good"}
        values: 1x9 stale
    promql_expr_test:
      - expr: &PrimdDown count by (instance) (ALERTS{alertname="PrimdDown", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdDown
        eval_time: 16m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a restart is not an outage
    interval: 1m
    input_series:
      - series: up{job="primd", instance="bad"}
        values: 1 0x20
      - series: up{job="primd", instance="good"}
        values: 1 1 1 0 0 0 0 0 1x20
    promql_expr_test:
      - expr: &PrimdReplicaDown count by (instance) (ALERTS{alertname="PrimdReplicaDown", alertstate="firing"})
        eval_time: 5m
      - expr: *PrimdReplicaDown
        eval_time: 7m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: one restart counts, even if the new run has already used more CPU time
    interval: 1m
    input_series:
      - series: exposer_scrapes_total{job="primd", instance="bad"}
        values: 0 1 2 stale 0+1x20
      - series: process_cpu_seconds_total{job="primd", instance="bad"}
        values: 1 1 1 stale 9+9x20
      - series: primd_device_healthy{job="primd", instance="bad", device="cuda:0"}
        values: 1 1 1 stale 1x20
      # It starts late, and misses a scrape.
      - series: exposer_scrapes_total{job="primd", instance="good"}
        values: _ 0 1 stale 2+1x20
      - series: process_cpu_seconds_total{job="primd", instance="good"}
        values: _ 1 1 stale 1x20
    promql_expr_test:
      - expr: &PrimdRestarting count by (instance) (ALERTS{alertname="PrimdRestarting", alertstate="firing"})
        eval_time: 3m
      - expr: *PrimdRestarting
        eval_time: 4m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
      - expr: *PrimdRestarting
        eval_time: 18m

  - name: so does the end of a run that was scraped only once
    interval: 1m
    input_series:
      - series: exposer_scrapes_total{job="primd", instance="bad"}
        values: 0 0 1
      - series: process_cpu_seconds_total{job="primd", instance="bad"}
        values: 2 1 3
    promql_expr_test:
      - expr: *PrimdRestarting
        eval_time: 1m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a failure raises one alert, whether or not a scrape saw it
    interval: 1m
    input_series:
      - series: exposer_scrapes_total{job="primd", instance="seen"}
        values: 7 8 9 0+1x30
      - series: process_cpu_seconds_total{job="primd", instance="seen"}
        values: 7 8 9 1+1x30
      - series: primd_device_healthy{job="primd", instance="seen", device="cuda:0"}
        values: 1 1 0 1x30
      - series: exposer_scrapes_total{job="primd", instance="unseen"}
        values: 7 8 9 0+1x30
      - series: process_cpu_seconds_total{job="primd", instance="unseen"}
        values: 7 8 9 1+1x30
      - series: primd_device_healthy{job="primd", instance="unseen", device="cuda:0"}
        values: 1x33
    promql_expr_test:
      - expr: count by (instance, alertname) (count_over_time(ALERTS{instance!=""}[1h]))
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="seen", alertname="PrimdDeviceFailed"}', value: 1}
          - {labels: '{instance="unseen", alertname="PrimdRestarting"}', value: 1}

  - name: one sample is remembered past the restart
    interval: 1m
    input_series:
      - series: primd_device_healthy{job="primd", instance="bad"}
        values: 1 1 0 1x20
      - series: primd_device_healthy{job="primd", instance="good"}
        values: 1x20
    promql_expr_test:
      - expr: &PrimdDeviceFailed count by (instance) (ALERTS{alertname="PrimdDeviceFailed", alertstate="firing"})
        eval_time: 1m
      - expr: *PrimdDeviceFailed
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: the callers' mistakes do not count
    interval: 1m
    input_series:
      - series: primd_requests_total{job="primd", instance="bad", code="OK"}
        values: 0+98x20
      - series: primd_requests_total{job="primd", instance="bad", code="INTERNAL"}
        values: 0+2x20
      - series: primd_requests_total{job="primd", instance="good", code="OK"}
        values: 0+500x20
      - series: primd_requests_total{job="primd", instance="good", code="INVALID_ARGUMENT"}
        values: 0+500x20
      - series: primd_requests_total{job="primd", instance="good", code="UNAVAILABLE"}
        values: 0+9x20
    promql_expr_test:
      - expr: &PrimdRequestsFailing count by (instance) (ALERTS{alertname="PrimdRequestsFailing", alertstate="firing"})
        eval_time: 10m
      - expr: *PrimdRequestsFailing
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: only a lasting lack of room counts
    interval: 1m
    input_series:
      - series: primd_tenant_refusals_total{job="primd", instance="bad", reason="QUEUE_FULL"}
        values: 0+1x20
      - series: primd_tenant_refusals_total{job="primd", instance="good", reason="QUEUE_FULL"}
        values: 0 900x20
      - series: primd_tenant_refusals_total{job="primd", instance="good", reason="LIMIT_EXCEEDED"}
        values: 0+9x20
    promql_expr_test:
      - expr: &PrimdRequestsRefused count by (instance) (ALERTS{alertname="PrimdRequestsRefused", alertstate="firing"})
        eval_time: 15m
      - expr: *PrimdRequestsRefused
        eval_time: 17m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a long kernel is not a long queue
    interval: 1m
    input_series:
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="bad", stage="queue", le="0.1"}
        values: 0+95x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="bad", stage="queue", le="1"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="bad", stage="queue", le="+Inf"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="queue", le="0.1"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="queue", le="1"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="queue", le="+Inf"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="kernel", le="0.1"}
        values: 0+0x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="kernel", le="1"}
        values: 0+100x20
      - series: primd_request_stage_duration_seconds_bucket{job="primd", instance="good", stage="kernel", le="+Inf"}
        values: 0+100x20
    promql_expr_test:
      - expr: &PrimdQueueSlow count by (instance) (ALERTS{alertname="PrimdQueueSlow", alertstate="firing"})
        eval_time: 10m
      - expr: *PrimdQueueSlow
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: one busy lane is not saturation
    interval: 1m
    input_series:
      - series: primd_lane_busy_seconds_total{job="primd", instance="bad", lane="0"}
        values: 0+60x30
      - series: primd_lane_busy_seconds_total{job="primd", instance="bad", lane="1"}
        values: 0+54x30
      - series: primd_lane_busy_seconds_total{job="primd", instance="good", lane="0"}
        values: 0+60x30
      - series: primd_lane_busy_seconds_total{job="primd", instance="good", lane="1"}
        values: 0+42x30
    promql_expr_test:
      - expr: &PrimdLanesSaturated count by (instance) (ALERTS{alertname="PrimdLanesSaturated", alertstate="firing"})
        eval_time: 15m
      - expr: *PrimdLanesSaturated
        eval_time: 25m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: arrays near their limit
    interval: 1m
    input_series:
      - series: primd_resident_bytes{job="primd", instance="bad"}
        values: 91x20
      - series: primd_resident_quota_bytes{job="primd", instance="bad"}
        values: 100x20
      - series: primd_resident_bytes{job="primd", instance="good"}
        values: 90x20
      - series: primd_resident_quota_bytes{job="primd", instance="good"}
        values: 100x20
    promql_expr_test:
      - expr: &PrimdArrayMemoryLow count by (instance) (ALERTS{alertname="PrimdArrayMemoryLow", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdArrayMemoryLow
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a file that is soon mended passes
    interval: 1m
    input_series:
      - series: primd_credentials_current{job="primd", instance="bad"}
        values: 1 0x20
      - series: primd_credentials_current{job="primd", instance="good"}
        values: 1 1 1 1 1 0 0 0 1x20
    promql_expr_test:
      - expr: &PrimdCredentialsStale count by (instance) (ALERTS{alertname="PrimdCredentialsStale", alertstate="firing"})
        eval_time: 5m
      - expr: *PrimdCredentialsStale
        eval_time: 7m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: six days are too few, and eight are not
    interval: 1m
    input_series:
      - series: primd_certificate_expiry_timestamp_seconds{job="primd", instance="bad"}
        values: 518400x20
      - series: primd_certificate_expiry_timestamp_seconds{job="primd", instance="good"}
        values: 691200x20
    promql_expr_test:
      - expr: &PrimdCertificateExpiring count by (instance) (ALERTS{alertname="PrimdCertificateExpiring", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdCertificateExpiring
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a trickle of strangers passes
    interval: 1m
    input_series:
      - series: primd_unauthenticated_total{job="primd", instance="bad"}
        values: 0+120x30
      - series: primd_unauthenticated_total{job="primd", instance="good"}
        values: 0+30x30
    promql_expr_test:
      - expr: &PrimdUnauthenticatedCalls count by (instance) (ALERTS{alertname="PrimdUnauthenticatedCalls", alertstate="firing"})
        eval_time: 15m
      - expr: *PrimdUnauthenticatedCalls
        eval_time: 25m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a failure that the next try mends passes
    interval: 1m
    input_series:
      - series: primd_named_arrays{job="primd", instance="bad", state="failing"}
        values: 1x20
      - series: primd_named_arrays{job="primd", instance="good", state="failing"}
        values: 0 0 0 0 1 1 1 0x20
      - series: primd_named_arrays{job="primd", instance="good", state="pending"}
        values: 9x20
    promql_expr_test:
      - expr: &PrimdSavingFails count by (instance) (ALERTS{alertname="PrimdSavingFails", alertstate="firing"})
        eval_time: 4m
      - expr: *PrimdSavingFails
        eval_time: 6m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: behind and lost count apart, and not if a client mends them at once
    interval: 1m
    input_series:
      - series: primd_named_arrays{job="primd", instance="bad", state="behind"}
        values: 0 1x20
      - series: primd_named_arrays{job="primd", instance="bad", state="lost"}
        values: 0 3x20
      - series: primd_named_arrays{job="primd", instance="good", state="behind"}
        values: 0 0 1 0x20
      - series: primd_named_arrays{job="primd", instance="good", state="saved"}
        values: 9x20
    promql_expr_test:
      - expr: &PrimdArraysBehindOrLost count by (instance) (ALERTS{alertname="PrimdArraysBehindOrLost", alertstate="firing"})
        eval_time: 1m
      - expr: *PrimdArraysBehindOrLost
        eval_time: 2m
        exp_samples: [{labels: '{instance="bad"}', value: 2}]

  - name: an old change counts, unless a failure explains it
    interval: 1m
    input_series:
      - series: primd_state_unsaved_seconds{job="primd", instance="bad"}
        values: 0+60x40
      - series: primd_named_arrays{job="primd", instance="bad", state="failing"}
        values: 0x40
      - series: primd_state_unsaved_seconds{job="primd", instance="good"}
        values: 1800x40
      - series: primd_state_unsaved_seconds{job="primd", instance="failing"}
        values: 0+60x40
      - series: primd_named_arrays{job="primd", instance="failing", state="failing"}
        values: 1x40
    promql_expr_test:
      - expr: &PrimdChangesUnsaved count by (instance) (ALERTS{alertname="PrimdChangesUnsaved", alertstate="firing"})
        eval_time: 35m
      - expr: *PrimdChangesUnsaved
        eval_time: 37m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: little room counts, and so does none with nothing saved
    interval: 1m
    input_series:
      - series: primd_state_room_bytes{job="primd", instance="bad"}
        values: 9x20
      - series: primd_state_bytes{job="primd", instance="bad"}
        values: 91x20
      - series: primd_state_room_bytes{job="primd", instance="full"}
        values: 0x20
      - series: primd_state_bytes{job="primd", instance="full"}
        values: 0x20
      - series: primd_state_room_bytes{job="primd", instance="good"}
        values: 11x20
      - series: primd_state_bytes{job="primd", instance="good"}
        values: 89x20
    promql_expr_test:
      - expr: &PrimdStateRoomLow count by (instance) (ALERTS{alertname="PrimdStateRoomLow", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdStateRoomLow
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}, {labels: '{instance="full"}', value: 1}]

  - name: slots that are turned off are not used up
    interval: 1m
    input_series:
      - series: primd_slots{job="primd", instance="bad"}
        values: 91x20
      - series: primd_slots_limit{job="primd", instance="bad"}
        values: 100x20
      - series: primd_slots{job="primd", instance="good"}
        values: 90x20
      - series: primd_slots_limit{job="primd", instance="good"}
        values: 100x20
      - series: primd_slots{job="primd", instance="off"}
        values: 0x20
      - series: primd_slots_limit{job="primd", instance="off"}
        values: 0x20
    promql_expr_test:
      - expr: &PrimdSlotsLow count by (instance) (ALERTS{alertname="PrimdSlotsLow", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdSlotsLow
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: streams near their limit
    interval: 1m
    input_series:
      - series: primd_streams{job="primd", instance="bad"}
        values: 91x20
      - series: primd_streams_limit{job="primd", instance="bad"}
        values: 100x20
      - series: primd_streams{job="primd", instance="good"}
        values: 90x20
      - series: primd_streams_limit{job="primd", instance="good"}
        values: 100x20
    promql_expr_test:
      - expr: &PrimdStreamsLow count by (instance) (ALERTS{alertname="PrimdStreamsLow", alertstate="firing"})
        eval_time: 14m
      - expr: *PrimdStreamsLow
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: the share of slow requests counts, and not their number
    interval: 1m
    input_series:
      - series: primd_slow_requests_total{job="primd", instance="bad"}
        values: 0+6x30
      - series: primd_requests_total{job="primd", instance="bad", operation="scan", code="OK"}
        values: 0+100x30
      - series: primd_slow_requests_total{job="primd", instance="good"}
        values: 0+40x30
      - series: primd_requests_total{job="primd", instance="good", operation="scan", code="OK"}
        values: 0+500x30
      - series: primd_requests_total{job="primd", instance="good", operation="select", code="OK"}
        values: 0+500x30
    promql_expr_test:
      - expr: &PrimdRequestsSlow count by (instance) (ALERTS{alertname="PrimdRequestsSlow", alertstate="firing"})
        eval_time: 15m
      - expr: *PrimdRequestsSlow
        eval_time: 25m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: saving that is turned off raises nothing
    interval: 1m
    input_series:
      - series: primd_named_arrays{job="primd", instance="good", state="off"}
        values: 9x60
      - series: primd_named_arrays{job="primd", instance="good", state="saved"}
        values: 0x60
      - series: primd_named_arrays{job="primd", instance="good", state="pending"}
        values: 0x60
      - series: primd_named_arrays{job="primd", instance="good", state="failing"}
        values: 0x60
      - series: primd_named_arrays{job="primd", instance="good", state="behind"}
        values: 0x60
      - series: primd_named_arrays{job="primd", instance="good", state="lost"}
        values: 0x60
      - series: primd_build_info{job="primd", instance="good"}
        values: 1x60
    promql_expr_test:
      - expr: count_over_time(ALERTS[1h])
        eval_time: 60m
