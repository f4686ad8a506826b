// Host data is uploaded for its quantiles: all of it or, if the device has no room, some rows at a
// time. A row that does not fit by itself is narrowed from here, by histograms that go in chunks.

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/contract.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"

namespace primd::internal {
namespace {

class LargeQuantile {
 public:
  LargeQuantile(ClientCore& core, const SampleChunks& chunks, const QuantileOptions& options,
                const CallSettings& settings)
      : core_(core),
        chunks_(chunks),
        options_(options),
        settings_(settings),
        rows_(options.rows.value_or(1)) {}

  absl::StatusOr<QuantileResult> Run() {
    PRIMD_RETURN_IF_ERROR(FindRows(0, rows_));
    Shape shape{options_.q.size()};
    if (options_.rows) shape.push_back(rows_);
    PRIMD_ASSIGN_OR_RETURN(Output output, Place(core_, HostArray(type_, shape, std::move(bytes_)),
                                                options_.output_to, settings_));
    return QuantileResult{std::move(output), execution_};
  }

 private:
  // Keeps the quantiles of the rows from `first` on.
  void Keep(const QuantileResult& part, uint64_t first) {
    const HostArray& found = part.output.host();
    std::tie(type_, execution_) = std::pair(found.type(), part.execution);
    bytes_.resize(options_.q.size() * rows_ * SizeOf(type_));
    const uint64_t run = found.bytes().size() / options_.q.size();
    for (uint64_t i = 0; i < options_.q.size(); ++i)
      std::memcpy(&bytes_[(i * rows_ + first) * SizeOf(type_)], &found.bytes()[i * run], run);
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call has half the rows.
  absl::Status FindRows(uint64_t first, uint64_t rows) {
    const uint64_t length = chunks_.items() / rows_;
    const Samples samples = chunks_.Part(first * length, rows * length);
    if (rows * length * chunks_.item_bytes() <= room_) {
      QuantileOptions options = options_;
      std::tie(options.mask, options.filter, options.output_to) =
          std::tuple(samples.mask, samples.filter, ToHost());
      if (options.rows) options.rows = rows;
      const auto part = InOneRequest<v1::QuantileRequest>(core_, settings_, samples.x, options);
      if (part.ok()) Keep(*part, first);
      const absl::Status& status = part.status();
      if (ReasonOf(status) != "QUOTA_FULL" && ReasonOf(status) != "LIMIT_EXCEEDED") return status;
      room_ = rows * length * chunks_.item_bytes() / 4;
    }
    if (rows == 1) return Narrow(samples, first);
    PRIMD_RETURN_IF_ERROR(FindRows(first, rows / 2));
    return FindRows(first + rows / 2, rows - rows / 2);
  }

  absl::Status Narrow(const Samples& samples, uint64_t row) {
    QuantileSearch search(Access::As<Reader>(samples.x)->type, options_,
                          chunks_.sizes().array_bytes);
    while (!search.done()) {
      PRIMD_ASSIGN_OR_RETURN(
          const HistogramResult counted,
          Histogram(core_, samples, {{.edges = search.edges(), .open_end = true}}, {}, settings_));
      search.Take(counted.counts.values<int64_t>(), counted.flow.values<int64_t>());
    }
    PRIMD_ASSIGN_OR_RETURN(const QuantileResult found, Quantile(core_, search, settings_));
    Keep(found, row);
    return absl::OkStatus();
  }

  ClientCore& core_;
  const SampleChunks& chunks_;
  const QuantileOptions& options_;
  const CallSettings& settings_;
  const uint64_t rows_;
  uint64_t room_ = chunks_.sizes().array_bytes / 4 * 3;
  ElementType type_ = ElementType::kF64;
  std::string bytes_;
  Execution execution_;
};

}  // namespace

absl::StatusOr<QuantileResult> Quantile(ClientCore& core, const QuantileSearch& search,
                                        const CallSettings& settings) {
  if (!search.done()) return absl::InvalidArgumentError("the search needs more histograms");
  std::string bytes;
  ElementType type = ElementType::kF64;
  Execution execution;
  for (size_t index = 0; index < search.size(); ++index) {
    const auto [samples, options] = search.Found(index);
    PRIMD_ASSIGN_OR_RETURN(const auto one, InOneRequest<v1::QuantileRequest>(
                                               core, settings, Operand(samples), options));
    const HostArray& found = one.output.host();
    std::tie(type, execution) = std::pair(found.type(), one.execution);
    bytes.append(reinterpret_cast<const char*>(found.bytes().data()), found.bytes().size());
  }
  return QuantileResult{Output(HostArray(type, {search.size()}, std::move(bytes))), execution};
}

absl::StatusOr<QuantileResult> Quantile(ClientCore& core, const Operand& samples,
                                        const QuantileOptions& options,
                                        const CallSettings& settings) {
  const Samples all{.x = samples, .mask = options.mask, .filter = options.filter};
  PRIMD_ASSIGN_OR_RETURN(const auto chunks, SampleChunks::Of(core, all, settings));
  // The server words best what is wrong.
  const auto is_quantile = [](double q) { return q >= 0 && q <= 1; };
  const bool is_sound = chunks && options.rows != 0 &&
                        chunks->items() % options.rows.value_or(1) == 0 && !options.q.empty() &&
                        options.q.size() <= kMaxQuantiles &&
                        std::ranges::all_of(options.q, is_quantile);
  if (!is_sound) return InOneRequest<v1::QuantileRequest>(core, settings, samples, options);
  return LargeQuantile(core, *chunks, options, settings).Run();
}

}  // namespace primd::internal
