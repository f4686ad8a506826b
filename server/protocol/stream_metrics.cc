#include "server/protocol/stream_metrics.h"

#include <string>
#include <utility>

namespace primd::protocol {

StreamMetrics::Series StreamMetrics::SeriesOf(metrics::Metrics& metrics) {
  Series series;
  series[v1::TaggedRequest::OPERATION_NOT_SET] =
      metrics.ForRequests("stream", /*has_stages=*/false);
  // Each operation's field is named as its RPC's series is.
  const auto& operations = *v1::TaggedRequest::descriptor()->FindOneofByName("operation");
  for (int i = 0; i < operations.field_count(); ++i) {
    const auto& field = *operations.field(i);
    series.at(field.number()) = metrics.ForRequests(std::string(field.name()), /*has_stages=*/true);
  }
  return series;
}

void StreamMetrics::Add(size_t operation, const metrics::Trace& trace) {
  if (trace.status.ok()) {
    successes_[operation].push_back({trace.duration, *trace.execution});
  } else {
    series_[operation].RecordFailure(trace.duration, trace.status, trace.tenant);
  }
  series_[operation].NoteIfSlow(trace);
  local_requests_ += trace.local ? 1 : 0;
}

void StreamMetrics::Record() {
  if (local_requests_ != 0) series_.front().RecordLocal(std::exchange(local_requests_, 0));
  for (size_t operation = 0; operation < successes_.size(); ++operation) {
    if (!successes_[operation].empty()) series_[operation].RecordSuccesses(successes_[operation]);
    successes_[operation].clear();
  }
}

}  // namespace primd::protocol
