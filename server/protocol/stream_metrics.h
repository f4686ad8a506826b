#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "primd/v1/stream.pb.h"
#include "server/metrics/metrics.h"

namespace primd::protocol {

// Counts the requests of one stream as if each were a call of its own, a message at a time.
class StreamMetrics {
 public:
  // By TaggedRequest's operation_case.
  using Series = std::array<metrics::RequestSeries, v1::TaggedRequest::kQuantile + 1>;
  static Series SeriesOf(metrics::Metrics& metrics);

  explicit StreamMetrics(const Series& series) : series_(series) {}

  void Add(size_t operation, const metrics::Trace& trace);
  void Record();

 private:
  const Series& series_;
  size_t local_requests_ = 0;
  std::array<std::vector<metrics::RequestSeries::Success>, std::tuple_size_v<Series>> successes_;
};

}  // namespace primd::protocol
