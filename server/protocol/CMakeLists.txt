primd_layer(primd_protocol
  SOURCES catalog.cc client_shares.cc fields.cc inbox.cc planned_call.cc session.cc sessions.cc
          stream_metrics.cc tables.cc tagged_call.cc translator.cc translator_filter.cc
          translator_histogram.cc translator_memcpy.cc translator_operands.cc translator_samples.cc
          translator_scan.cc wire.cc
  PUBLIC primd_engine primd_guard primd_metrics primd_ops primd_proto primd_state
  PRIVATE absl::flat_hash_set)
