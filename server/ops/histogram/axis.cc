#include "server/ops/histogram/axis.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/histogram/ruled_axis.h"
#include "server/arrays/fingerprint.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Exactly;
using errors::Reason;
using kernels::EdgeRule;
using kernels::EdgesSpec;
using kernels::Exact;
using kernels::ExtentSpec;

constexpr uint32_t kPieceEdges = kernels::HistogramTuning::kPieceEdges;

}  // namespace

const AxisFields& FieldsOfAxis(uint32_t index) {
  static const auto& all = *[] {
    auto* fields = new std::array<AxisFields, kMaxAxes>();  // Threads may outlive static objects.
    for (uint32_t i = 0; i < kMaxAxes; ++i) {
      const std::string prefix =
          i >= 2 ? absl::StrCat("more_axes[", i - 2, "].") : std::string(std::array{"", "y_"}[i]);
      (*fields)[i] = {prefix + "samples",    prefix + "bins",  prefix + "bins.range_of",
                      prefix + "bins.edges", prefix + "edges", prefix + "edges_to"};
    }
    return fields;
  }();
  return all[index];
}

Axis::Axis(const char* field, Bins bins, const Operand& samples, const Selection& selection,
           bool fingerprinted)
    : field_(field),
      bins_(std::move(bins)),
      samples_(samples),
      selection_(selection),
      fingerprinted_(fingerprinted) {
  if (!NeedsExtent() || (!bins_.range_of && !samples_->null_bits())) return;
  Selection::Arguments arguments = bins_.range_of ? Selection::Arguments() : selection_.arguments();
  arguments.SkipNullsOf(RangeSource());
  range_selection_.emplace(std::move(arguments));
}

ElementType Axis::edge_type() const {
  const ElementType samples = samples_->type;
  if (bins_.edges) return (*bins_.edges)->type;
  if (bins_.min_integers) return samples == ElementType::kU64 ? samples : ElementType::kI64;
  return IsFloat(samples) && !bins_.f64_edges && !bins_.logarithmic ? samples : ElementType::kF64;
}

uint64_t Axis::WorkingBytes() const {
  const uint32_t bins = count_.value_or(0);
  return kernels::MostTableBytes(bins, samples_->type) +
         (bins_.logarithmic ? bins + 1 : std::min(bins + 1, kPieceEdges)) * SizeOf(edge_type());
}

absl::Status Axis::Check(const Limits& limits) {
  max_bins_ = limits.max_bins;
  PRIMD_RETURN_IF_ERROR(CheckOptions());
  if (range_selection_) PRIMD_RETURN_IF_ERROR(range_selection_->Check(RangeSource()));
  if (bins_.range) PRIMD_RETURN_IF_ERROR(CheckRange(*bins_.range));
  if (const std::optional<Operand>& edges = bins_.edges) {
    if (!(*edges)->shape) return absl::OkStatus();
    if ((*edges)->count() >= 2) return SetCount(".edges makes ", (*edges)->count() - 1, " bins", 1);
    return Error(Reason::kInvalidEdges, edges->field, " has ", (*edges)->count(),
                 " elements; it must have at least 2");
  }
  if (!bins_.min_integers) return SetCount(".count is ", bins_.count, "", 1);
  if (bins_.range)
    return SetCount(".range has ", bins_.range->hi - bins_.range->lo + 1, " integers", 1);
  PRIMD_RETURN_IF_ERROR(SetCount(".integers.min_count is ", *bins_.min_integers, "", 0));
  count_.reset();  // The samples may need more.
  return absl::OkStatus();
}

absl::Status Axis::CheckOptions() const {
  const bool integers = bins_.min_integers.has_value();
  const bool even = !integers && !bins_.edges;
  const auto conflicts = std::to_array<std::pair<bool, const char*>>(
      {{bins_.range && bins_.range_of, "range and range_of"},
       {bins_.edges && (bins_.range || bins_.range_of), "edges and a range"},
       {bins_.range && bins_.min_integers > 0, "range and integers.min_count"},
       {integers && bins_.open_end, "integers and open_end"},
       {bins_.range && bins_.skip_nan, "range and skip_nan"},
       {!even && bins_.f64_edges, "f64_edges and no count"},
       {!even && bins_.logarithmic, "logarithmic and no count"},
       {!even && bins_.f64_steps, "f64_steps and no count"},
       {!even && bins_.skip_nan, "skip_nan and no count"}});
  for (const auto& [found, what] : conflicts) {
    if (found)
      return Error(Reason::kInvalidValue, field_, " has ", what, "; those do not go together");
  }
  if (integers && IsFloat(samples_->type)) {
    return Error(Reason::kInvalidType, samples_.field, " holds ", NameOf(samples_->type), "; ",
                 field_, ".integers needs integers or bool");
  }
  if (RangeSource()->type == samples_->type) return absl::OkStatus();
  return Error(Reason::kInvalidType, RangeSource().field, " holds ", NameOf(RangeSource()->type),
               "; it must hold ", NameOf(samples_->type), ", as the samples do");
}

absl::Status Axis::CheckRange(const BinRange& range) const {
  const auto [lo, hi] = range;
  const auto wrong = [&](const auto&... rule) {
    return Error(Reason::kInvalidEdges, field_, ".range is [", Exactly(range.lo), ", ",
                 Exactly(range.hi), "]; ", rule...);
  };
  if (!std::isfinite(lo) || !std::isfinite(hi) || lo > hi)
    return wrong("both ends must be finite, and lo may not exceed hi");
  if (!bins_.min_integers) return absl::OkStatus();
  const bool fits = edge_type() == ElementType::kU64 ? lo >= 0 && hi + 1 < 0x1p64L
                                                     : lo >= -0x1p63L && hi + 1 < 0x1p63L;
  if (fits && lo == std::floor(lo) && hi == std::floor(hi)) return absl::OkStatus();
  return wrong("for integer bins, lo and hi + 1 must be values of ", NameOf(edge_type()));
}

absl::Status Axis::SetCount(const char* what, Exact count, const char* unit, uint32_t least) {
  if (count < least || count > max_bins_) {
    return Error(count < least ? Reason::kInvalidValue : Reason::kLimitExceeded, field_, what,
                 Exactly(count), unit,
                 *unit == 0 ? "; it must be between " : "; there must be between ", least, " and ",
                 max_bins_);
  }
  count_ = static_cast<uint32_t>(count);
  return absl::OkStatus();
}

bool Axis::RangeOnHost() const {
  const auto on_host = [](const Operand* operand) {
    return !(*operand)->buffer.on_device && !(*operand)->buffer.shared;
  };
  return on_host(&RangeSource()) && std::ranges::all_of(RangeSelection().columns(), on_host);
}

Launch Axis::ExtentLaunch(const Selection::Piece& piece) {
  Launch launch{ExtentSpec{piece.selection, samples_->type, bins_.skip_nan},
                {piece.Elements(*RangeSource().value), Buffer::OfObject(extent_)}};
  RangeSelection().BindFilter(piece, launch, ExtentSpec::kFilter);
  return launch;
}

void Axis::FindExtentOnHost() {
  if (RangeSelection().items() == 0) return;
  ExtentLaunch(RangeSelection().PieceAt(0, std::numeric_limits<uint64_t>::max())).RunOnHost();
}

absl::StatusOr<bool> Axis::Prepare() {
  if (range_selection_) range_selection_->Prepare();
  if (built_ || !count_ || FetchesEdges() || (NeedsExtent() && !RangeOnHost())) return true;
  if (!has_tried_rule_) {
    const bool is_large = *count_ >= kPieceEdges;
    if (NeedsExtent()) FindExtentOnHost();
    TryRule();
    // To build many bins is large work from its first piece on, and so waits its turn.
    if (built_ || is_large) return built_;
  }
  PRIMD_RETURN_IF_ERROR(BuildPiece());
  return built_;
}

Procedure Axis::Look(Context& context) {
  if (built_ || !NeedsExtent()) co_return absl::OkStatus();
  const Selection& selection = RangeSelection();
  if (RangeOnHost()) {
    FindExtentOnHost();
  } else {
    const uint64_t most_elements = selection.ElementsPerPiece(context, {RangeSource().value.get()});
    for (uint64_t item = 0; item < selection.items();) {
      const Selection::Piece piece = selection.PieceAt(item, most_elements);
      const Launch launch = ExtentLaunch(piece);
      item = piece.end();
      co_await context.Emit(launch);
      co_await context.Sync();
    }
  }
  if (!bins_.min_integers) co_return absl::OkStatus();
  const Exact needed = extent_.empty() ? 0 : Exact{extent_.hi()} + 1;
  co_return SetCount(".integers needs ", std::max<Exact>(needed, *bins_.min_integers), " bins", 0);
}

BinRange Axis::Span() const {
  if (bins_.range) return *bins_.range;
  if (!extent_.empty()) return {extent_.lo(), extent_.hi()};
  return bins_.logarithmic ? BinRange{1, 10} : BinRange{0, 1};
}

EdgeRule Axis::Rule() const {
  const ElementType type = edge_type();
  const uint32_t count = count_.value_or(0);
  if (bins_.min_integers) return EdgeRule::Integers(type, count, bins_.range ? bins_.range->lo : 0);
  // NumPy computes in the type of the range's ends.
  if (!bins_.range && !extent_.empty() && !bins_.f64_steps) {
    return EdgeRule::Even(type, count, extent_.lo(), extent_.hi(),
                          EdgeRule::Arithmetic::kInTheirType);
  }
  return EdgeRule::Even(type, count, static_cast<double>(Span().lo),
                        static_cast<double>(Span().hi));
}

// As numpy.geomspace. A span of no width grows by half each way, in its logarithm.
Buffer Axis::AddLogarithmicEdges(uint32_t count) {
  const auto lo = static_cast<double>(Span().lo);
  const auto hi = static_cast<double>(Span().hi);
  const EdgeRule exponents =
      EdgeRule::Even(ElementType::kF64, count_.value_or(0), std::log10(lo), std::log10(hi));
  logarithmic_edges_.reserve(exponents.bins + 1);
  for (uint32_t i = added_edges_; i < added_edges_ + count; ++i) {
    const bool is_end = (i == 0 || i == exponents.bins) && lo != hi;
    const double end = i == 0 ? lo : hi;
    logarithmic_edges_.push_back(is_end ? end : std::pow(10.0, exponents.At<double>(i)));
  }
  return Buffer::OnHost(std::span(logarithmic_edges_).last(count));
}

void Axis::TryRule() {
  if (std::exchange(has_tried_rule_, true) || bins_.edges || bins_.logarithmic) return;
  ruled_ = kernels::RuledAxis(Rule(), samples_->type, open_end());
  built_ = ruled_ && !fingerprinted_;
}

absl::Status Axis::WrongEdge(uint32_t index, Exact edge) const {
  if (bins_.edges) {
    return Error(Reason::kInvalidEdges, bins_.edges->field, "[", index, "] is ", Exactly(edge),
                 "; edges may not decrease or be NaN");
  }
  const auto [lo, hi] = Span();
  if (bins_.logarithmic && lo <= 0) {
    return Error(Reason::kInvalidEdges, field_, " is logarithmic over [", Exactly(lo), ", ",
                 Exactly(hi), "]; give a range above 0");
  }
  if (!std::isfinite(lo) || !std::isfinite(hi)) {
    return Error(Reason::kInvalidEdges, "the automatic range of ", field_, ", [", Exactly(lo), ", ",
                 Exactly(hi), "], is not finite; give a range, or set skip_nan");
  }
  return Error(Reason::kInvalidEdges, field_, ".count is ", bins_.count, " over [", Exactly(lo),
               ", ", Exactly(hi), "]; the edges must be finite and distinct in ",
               NameOf(edge_type()),
               edge_type() == ElementType::kF64 ? "" : " or, with f64_edges, in f64");
}

uint32_t Axis::NextEdgeCount() const {
  return std::min(count_.value_or(0) + 1 - added_edges_, kPieceEdges);
}

template <typename Edge>
absl::Status Axis::CheckEdges(std::span<const Edge> edges) {
  const bool given = bins_.edges.has_value();
  const auto may_follow = [given](auto last, auto edge) {
    return given ? edge >= last : edge > last && std::isfinite(edge);
  };
  for (uint32_t i = 0; i < edges.size(); ++i) {
    const auto edge = kernels::Widen(edges[i]);
    const bool in_order =
        i == 0 ? may_follow(last_edge_, edge) : may_follow(kernels::Widen(edges[i - 1]), edge);
    if (!in_order) return WrongEdge(added_edges_ + i, edge);
    if (fingerprinted_) fingerprint_ = arrays::Fingerprint(fingerprint_, edge);
  }
  last_edge_ = kernels::Widen(edges.back());
  return absl::OkStatus();
}

absl::Status Axis::AddEdges() {
  const uint32_t count = NextEdgeCount();
  Buffer piece = bins_.edges ? (*bins_.edges)->Items(added_edges_, count) : Buffer();
  if (bins_.logarithmic) {
    if (Span().lo <= 0) return WrongEdge(0, 0);
    piece = AddLogarithmicEdges(count);
  } else if (!bins_.edges || FetchesEdges()) {
    edge_bytes_.resize(count * SizeOf(edge_type()));
    piece = Buffer::OnHost(std::span(edge_bytes_));
  }
  if (!bins_.edges && !bins_.logarithmic)
    Launch{EdgesSpec{.rule = Rule(), .first = added_edges_, .count = count}, {piece}}.RunOnHost();
  PRIMD_RETURN_IF_ERROR(Visit(edge_type(), [&]<typename Edge>(Edge) {
    return CheckEdges(std::span(reinterpret_cast<const Edge*>(piece.data), count));
  }));
  added_edges_ += count;
  if (ruled_) return absl::OkStatus();
  if (builder_ == nullptr)
    builder_ =
        kernels::AxisBuilder::For(samples_->type, edge_type(), count_.value_or(0), open_end());
  builder_->Add({piece.data, piece.size});
  return absl::OkStatus();
}

absl::Status Axis::BuildPiece() {
  if (NextEdgeCount() != 0) PRIMD_RETURN_IF_ERROR(AddEdges());
  built_ = NextEdgeCount() == 0 && (ruled_ || builder_->Continue());
  return absl::OkStatus();
}

Procedure Axis::Build(Context& context) {
  TryRule();
  while (!built_) {
    if (bins_.edges && FetchesEdges() && NextEdgeCount() != 0) {
      const Buffer piece = (*bins_.edges)->Items(added_edges_, NextEdgeCount());
      edge_bytes_.resize(piece.size);
      PRIMD_CO_RETURN_IF_ERROR(
          co_await context.Copy(piece, Buffer::OnHost(std::span(edge_bytes_))));
      co_await context.Sync();
    } else if (added_edges_ != 0) {
      co_await context.Yield();
    }
    PRIMD_CO_RETURN_IF_ERROR(BuildPiece());
  }
  co_return absl::OkStatus();
}

Procedure Axis::WriteList(Context& context, EdgesSpec::List list, Buffer to) const {
  EdgesSpec spec{Rule(), list, axis(), open_end()};
  const Value entries{.type = ElementType::kU8, .buffer = to};
  const uint64_t piece = context.ItemsPerPiece({&entries});
  const bool is_brief = !to.on_device && spec.rule.bins <= kernels::HistogramTuning::kMostHostBins;
  for (uint64_t at = 0; at < to.size; at += piece) {
    const Buffer part = to.Sub(at, std::min(piece, to.size - at));
    spec.first = at / spec.EntryBytes();
    spec.count = part.size / spec.EntryBytes();
    const Launch launch{spec, {part}};
    if (is_brief) {
      launch.RunOnHost();
    } else {
      co_await context.Emit(launch);
    }
  }
  co_return absl::OkStatus();
}

Procedure Axis::WriteEdges(Context& context, Buffer to) const {
  if (bins_.logarithmic) return context.Copy(Buffer::OnHost(std::span(logarithmic_edges_)), to);
  return bins_.edges ? context.Copy((*bins_.edges)->buffer, to)
                     : WriteList(context, EdgesSpec::kEdges, to);
}

Procedure Axis::WriteTable(Context& context, Buffer to) const {
  if (!ruled_) co_return co_await context.Copy(Buffer::OnHost(std::span(builder_->table())), to);
  const uint64_t guide = ruled_->cells == 0 ? 0 : (ruled_->cells + 1) * sizeof(uint32_t);
  PRIMD_CO_RETURN_IF_ERROR(
      co_await WriteList(context, EdgesSpec::kThresholds, to.Sub(0, to.size - guide)));
  co_return co_await WriteList(context, EdgesSpec::kGuide, to.Sub(to.size - guide, guide));
}

Procedure Axis::PlaceTable(Context& context, bool in_pieces) {
  const uint64_t bytes = axis().TableBytes();
  if (bytes == 0) co_return absl::OkStatus();
  table_ = {ElementType::kU8, Shape{bytes}};
  if ((ruled_ || (in_pieces && bytes > kMostCarriedBytes)) && context.AllocateOnDevice(table_).ok())
    co_return co_await WriteTable(context, table_.buffer);
  if (ruled_) {
    ruled_table_.resize(bytes);
    PRIMD_CO_RETURN_IF_ERROR(co_await WriteTable(context, Buffer::OnHost(std::span(ruled_table_))));
    co_await context.Sync();
  }
  table_.buffer = Buffer::OnHost(std::span(ruled_ ? ruled_table_ : builder_->table()));
  co_return absl::OkStatus();
}

}  // namespace primd::plan
