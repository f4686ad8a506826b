#include "server/plan/histogram.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/check.h"
#include "base/status_macros.h"
#include "kernels/even_bins.h"
#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Exactly;
using errors::Reason;
using kernels::HistogramSpec;

uint64_t BytesOf(const HistogramSpec& spec, HistogramSpec::Buffer buffer) {
  return spec.Buffers()[buffer].bytes;
}

// Real is the type in which NumPy would compute the edges.
template <typename Edge, typename Real>
absl::Status FillEdges(BinRange range, HistogramSpec& spec, std::string& bytes) {
  auto lo = static_cast<Real>(range.lo);
  auto hi = static_cast<Real>(range.hi);
  if (lo == hi) {
    lo -= Real{0.5};
    hi += Real{0.5};
  }
  bytes.resize(BytesOf(spec, HistogramSpec::kEdges));
  const std::span edges(reinterpret_cast<Edge*>(bytes.data()), spec.bins + size_t{1});
  if (!kernels::FillEvenEdges(lo, hi, edges)) {
    return Error(Reason::kInvalidEdges, "bins.count is ", spec.bins, " over [", Exactly(lo), ", ",
                 Exactly(hi), "]; the edges must be finite and distinct in ",
                 NameOf(kernels::TypeOf<Edge>()));
  }
  spec.guess = kernels::CalibrateGuess(std::span<const Edge>(edges), spec.sample_type);
  return absl::OkStatus();
}

}  // namespace

Histogram::Histogram(Arguments arguments)
    : arguments_(std::move(arguments)),
      counts_("counts", arguments_.counts_to),
      flow_("flow", arguments_.flow_to),
      edges_("edges", arguments_.edges_to),
      new_accumulator_("accumulator", arguments_.new_accumulator.value_or(ToNewArray())) {
  PRIMD_CHECK(arguments_.samples || arguments_.accumulator);
  if (arguments_.samples) Uses(*arguments_.samples);
  if (arguments_.bins.range_of) Uses(*arguments_.bins.range_of);
  if (arguments_.accumulator) {
    Uses(*arguments_.accumulator, arguments_.samples ? Mode::kAccumulate : Mode::kRead);
  }
  if (arguments_.new_accumulator) Makes(new_accumulator_);
  if (GivesResults()) {
    for (Result* result : {&counts_, &flow_, &edges_}) Makes(*result);
  }
}

bool Histogram::GivesResults() const {
  return !arguments_.new_accumulator && !(arguments_.accumulator && arguments_.samples);
}

// Only without an accumulator, and so with samples.
const Operand& Histogram::RangeSource() const {
  PRIMD_CHECK(arguments_.samples.has_value());
  return arguments_.bins.range_of ? *arguments_.bins.range_of : *arguments_.samples;
}

absl::Status Histogram::Check(const Limits& limits) {
  if (arguments_.samples) spec_.sample_type = (*arguments_.samples)->type;
  PRIMD_RETURN_IF_ERROR(arguments_.accumulator ? CheckAccumulator(*arguments_.accumulator)
                                               : CheckBins(limits));
  for (const Result* result : results()) {
    if (const Into* into = result->goes<Into>()) PRIMD_RETURN_IF_ERROR(CheckApart(into->slice));
  }
  const uint64_t bins = spec_.bins;
  PRIMD_RETURN_IF_ERROR(new_accumulator_.Describe(ElementType::kI64, Shape{bins}));
  PRIMD_RETURN_IF_ERROR(counts_.Describe(ElementType::kI64, Shape{bins}));
  PRIMD_RETURN_IF_ERROR(flow_.Describe(ElementType::kI64, Shape{kernels::kFlowCount}));
  return edges_.Describe(EdgeTypeOf(spec_.sample_type), Shape{bins + 1});
}

absl::Status Histogram::CheckBins(const Limits& limits) {
  const auto& [count, range, range_of] = arguments_.bins;
  if (count == 0 || count > limits.max_bins) {
    return Error(count == 0 ? Reason::kInvalidValue : Reason::kLimitExceeded, "bins.count is ",
                 count, "; it must be between 1 and ", limits.max_bins);
  }
  spec_.bins = static_cast<uint32_t>(count);
  if (range && range_of) {
    return Error(Reason::kInvalidValue, "bins has range and range_of; it may have only one");
  }
  if (range && (!std::isfinite(range->lo) || !std::isfinite(range->hi) || range->lo > range->hi)) {
    return Error(Reason::kInvalidEdges, "bins.range is [", Exactly(range->lo), ", ",
                 Exactly(range->hi), "]; both ends must be finite, and lo may not exceed hi");
  }
  if (RangeSource()->type != spec_.sample_type) {
    return Error(Reason::kInvalidType, "bins.range_of holds ", NameOf(RangeSource()->type),
                 "; it must hold ", NameOf(spec_.sample_type), ", as the samples do");
  }
  return absl::OkStatus();
}

absl::Status Histogram::CheckAccumulator(const Operand& accumulator) {
  const std::optional<HistogramSpec>& bins = accumulator->array->bins;
  if (!bins) {
    return Error(Reason::kInvalidType,
                 "accumulator is a plain array; it must come from new_accumulator");
  }
  if (arguments_.samples && spec_.sample_type != bins->sample_type) {
    return Error(Reason::kInvalidType, "samples holds ", NameOf(spec_.sample_type),
                 "; this accumulator counts ", NameOf(bins->sample_type));
  }
  spec_ = *bins;
  return CheckApart(accumulator);
}

uint64_t Histogram::WorkingBytes() const {
  if (arguments_.accumulator) return 0;
  const bool on_host = counts_.goes<ToResponse>() != nullptr && GivesResults();
  return BytesOf(spec_, HistogramSpec::kEdges) +
         (on_host ? BytesOf(spec_, HistogramSpec::kCounts) : 0);
}

absl::Status Histogram::Prepare() {
  if (arguments_.accumulator) return absl::OkStatus();
  const Value& source = *RangeSource().value;
  if (!arguments_.bins.range && (!source.shape || source.count() != 0)) {
    if (source.region.on_device) return absl::OkStatus();  // Run will find the extent.
    extent_ = Visit(source.type, [&]<typename Sample>(Sample) {
      return kernels::ExtentOf(
          std::span(reinterpret_cast<const Sample*>(source.region.data), source.count()));
    });
  }
  return MakeEdges();
}

absl::Status Histogram::MakeEdges() {
  const bool narrow = spec_.sample_type == ElementType::kF32;
  if (arguments_.bins.range || RangeSource()->count() == 0) {
    const BinRange range = arguments_.bins.range.value_or(BinRange{0, 1});
    return (narrow ? FillEdges<float, double> : FillEdges<double, double>)(range, spec_,
                                                                           host_edges_);
  }
  const BinRange range{extent_.lo(), extent_.hi()};
  if (!std::isfinite(range.lo) || !std::isfinite(range.hi)) {
    return Error(Reason::kInvalidEdges, RangeSource().field,
                 " holds NaN or an infinity; without bins.range every sample must be finite");
  }
  return (narrow ? FillEdges<float, float> : FillEdges<double, double>)(range, spec_, host_edges_);
}

Procedure Histogram::FindExtent(Context& context) {
  const Value& source = *RangeSource().value;
  const uint64_t piece = context.ItemsPerPiece({&source});
  for (uint64_t at = 0; at < source.count(); at += piece) {
    const kernels::ExtentSpec spec{std::min(piece, source.count() - at), source.type};
    const Step step{spec, {source.Items(at, spec.count), Region::OfObject(extent_)}};
    co_await context.Emit(step);
    co_await context.Sync();
  }
  co_return MakeEdges();
}

// Finds or makes the counters and the edges.
Procedure Histogram::Open(Context& context) {
  const uint64_t counter_bytes = BytesOf(spec_, HistogramSpec::kCounts);
  const uint64_t edge_bytes = BytesOf(spec_, HistogramSpec::kEdges);
  const auto open_accumulator = [&](const Value& accumulator) {
    counters_at_ = accumulator.region.Sub(0, counter_bytes);
    edges_at_ = accumulator.region.Sub(counter_bytes, edge_bytes);
  };
  if (arguments_.accumulator) {
    open_accumulator(*arguments_.accumulator->value);
    if (arguments_.samples) context.BeginWrite(*arguments_.accumulator->value);
    co_return absl::OkStatus();
  }

  if (host_edges_.empty()) PRIMD_CO_RETURN_IF_ERROR(co_await FindExtent(context));
  edges_at_ = Region::OnHost(std::span(host_edges_));
  if (arguments_.new_accumulator) {
    const Value& made = *new_accumulator_.value;
    PRIMD_CO_RETURN_IF_ERROR(
        context.Allocate(new_accumulator_, counter_bytes + edge_bytes - made.bytes()));
    made.array->bins = spec_;
    const Region host_edges = edges_at_;
    open_accumulator(made);
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(host_edges, edges_at_));
  } else if (counts_.goes<ToResponse>() != nullptr && !counts_.value->region.on_device &&
             !flow_.value->region.on_device) {
    // They come back with the batch, and need no array.
    host_counters_.resize(spec_.Counters());
    counters_at_ = Region::OnHost(std::span(host_counters_));
  } else {
    device_counters_.type = ElementType::kI64;
    device_counters_.shape.emplace(1, spec_.Counters());
    PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(device_counters_));
    counters_at_ = device_counters_.region;
  }
  co_return co_await context.Zero(counters_at_);
}

Procedure Histogram::Count(Context& context, const Value& samples) {
  const uint64_t piece = context.ItemsPerPiece({&samples});
  for (uint64_t at = 0; at < samples.count(); at += piece) {
    if (at != 0) co_await context.Sync();
    HistogramSpec spec = spec_;
    spec.count = std::min(piece, samples.count() - at);
    const Step step{spec, {samples.Items(at, spec.count), edges_at_, counters_at_}};
    co_await context.Emit(step);
  }
  co_return absl::OkStatus();
}

Procedure Histogram::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await Open(context));
  if (arguments_.samples)
    PRIMD_CO_RETURN_IF_ERROR(co_await Count(context, *arguments_.samples->value));
  if (!GivesResults()) co_return absl::OkStatus();

  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  const uint64_t flow_at = counts_.value->bytes();
  const Region counts = counters_at_.Sub(0, flow_at);
  const Region flow = counters_at_.Sub(flow_at, counters_at_.size - flow_at);
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(edges_, edges_at_));
  if (counters_at_.on_device) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(counts_, counts));
    co_return co_await context.Publish(flow_, flow);
  }
  counts_.pending = counts;
  flow_.pending = flow;
  co_return absl::OkStatus();
}

}  // namespace primd::plan
