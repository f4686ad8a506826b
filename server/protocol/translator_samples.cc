// The Translator's bins and samples, for histograms.

#include <array>
#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "server/protocol/fields.h"
#include "server/protocol/translator.h"

namespace primd::protocol {
namespace {

using errors::Error;
using errors::Reason;

constexpr auto kFilterColumns =
    std::to_array({"where[0].column", "where[1].column", "where[2].column", "where[3].column",
                   "where[4].column", "where[5].column", "where[6].column", "where[7].column"});

// The fields of one axis. Each is null if it is not given.
struct GivenAxis {
  const v1::Operand* samples;
  const v1::Bins* bins;
};

// The request has fields of its own for the first two, and a list for the others.
GivenAxis AxisOf(const v1::HistogramRequest& request, size_t index) {
  const auto of = [](const auto& axis) {
    return GivenAxis{axis.has_samples() ? &axis.samples() : nullptr,
                     axis.has_bins() ? &axis.bins() : nullptr};
  };
  if (index != 1)
    return index == 0 ? of(request) : of(request.more_axes(static_cast<int>(index) - 2));
  return {request.has_y_samples() ? &request.y_samples() : nullptr,
          request.has_y_bins() ? &request.y_bins() : nullptr};
}

plan::Rectangle ToRectangle(const v1::Region& region) {
  plan::Rectangle rectangle{region.offset(), region.columns(), region.rows()};
  if (region.has_row_stride()) rectangle.row_stride = region.row_stride();
  if (region.has_frames()) rectangle.frames = region.frames();
  if (region.has_frame_stride()) rectangle.frame_stride = region.frame_stride();
  return rectangle;
}

}  // namespace

absl::StatusOr<plan::Bins> Translator::ToBins(const v1::Bins& bins,
                                              const plan::AxisFields& fields) {
  const char* const field = fields.bins.c_str();
  PRIMD_RETURN_IF_ERROR(CheckKnown(bins, field));
  if (bins.kind_case() == v1::Bins::KIND_NOT_SET)
    return Missing(field, ".count, .edges or .integers");
  plan::Bins result{.count = bins.count(),
                    .open_end = bins.open_end(),
                    .f64_edges = bins.f64_edges(),
                    .skip_nan = bins.skip_nan(),
                    .logarithmic = bins.logarithmic(),
                    .f64_steps = bins.f64_steps()};
  if (bins.has_integers()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(bins.integers(), field));
    result.min_integers = bins.integers().min_count();
  }
  if (bins.has_range()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(bins.range(), field));
    PRIMD_ASSIGN_OR_RETURN(const auto lo, ToNumber(bins.range().lo(), field, ".range.lo"));
    PRIMD_ASSIGN_OR_RETURN(const auto hi, ToNumber(bins.range().hi(), field, ".range.hi"));
    result.range = {ToExact(lo), ToExact(hi)};
  }
  PRIMD_ASSIGN_OR_RETURN(result.range_of, ToOptionalColumn(bins.has_range_of(), bins.range_of(),
                                                           fields.range_of.c_str()));
  PRIMD_ASSIGN_OR_RETURN(result.edges,
                         ToOptionalOperand(bins.has_edges(), bins.edges(), fields.edges.c_str()));
  return result;
}

absl::StatusOr<plan::BinsOfAxes> Translator::ToBins(const v1::HistogramRequest& request,
                                                    size_t axes) {
  plan::BinsOfAxes all(axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    const plan::AxisFields& fields = plan::FieldsOfAxis(axis);
    const v1::Bins* const bins = AxisOf(request, axis).bins;
    if (bins == nullptr) return Missing(fields.bins.c_str());
    PRIMD_ASSIGN_OR_RETURN(all[axis], ToBins(*bins, fields));
  }
  return all;
}

absl::StatusOr<plan::Selection::Arguments> Translator::ToSelection(
    const v1::HistogramRequest& request) {
  PRIMD_ASSIGN_OR_RETURN(plan::Selection::Arguments selection, SelectionOf(request));
  if (request.has_channels()) {
    const v1::Channels& channels = request.channels();
    PRIMD_RETURN_IF_ERROR(CheckKnown(channels, "channels"));
    selection.channels = {channels.count(),
                          {channels.selected().begin(), channels.selected().end()}};
  }
  if (request.has_region()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(request.region(), "region"));
    if (!request.region().has_columns()) return Missing("region.columns");
    if (!request.region().has_rows()) return Missing("region.rows");
    selection.region = ToRectangle(request.region());
  }
  if (std::cmp_greater(request.where_size(), kFilterColumns.size())) {
    return Error(Reason::kInvalidValue, "where has ", request.where_size(),
                 " filters; it may have at most ", kFilterColumns.size());
  }
  for (size_t index = 0; const v1::RangeFilter& filter : request.where()) {
    PRIMD_ASSIGN_OR_RETURN(selection.where.emplace_back(),
                           ToFilter(filter, kFilterColumns[index++]));
  }
  return selection;
}

absl::StatusOr<plan::Segments> Translator::ToSegments(const v1::HistogramSegments& segments) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(segments, "segments"));
  if (segments.kind_case() == v1::HistogramSegments::KIND_NOT_SET)
    return Missing("segments.count or .offsets");
  plan::Segments result{segments.count()};
  if (segments.has_first()) result.first = segments.first();
  PRIMD_ASSIGN_OR_RETURN(result.offsets, ToOptionalOperand(segments.has_offsets(),
                                                           segments.offsets(), "segments.offsets"));
  return result;
}

absl::StatusOr<plan::Samples> Translator::ToSamples(const v1::HistogramRequest& request) {
  plan::Samples samples;
  const bool has_y =
      request.has_y_samples() || request.has_y_bins() || !request.more_axes().empty();
  for (size_t axis = 0; axis < (has_y ? 2U + request.more_axes_size() : 1); ++axis) {
    const char* const field = plan::FieldsOfAxis(axis).samples.c_str();
    const v1::Operand* const given = AxisOf(request, axis).samples;
    if (given == nullptr) return Missing(field);
    PRIMD_ASSIGN_OR_RETURN(samples.axes.emplace_back(), ToColumn(true, *given, field));
  }
  PRIMD_ASSIGN_OR_RETURN(samples.weights,
                         ToOptionalColumn(request.has_weights(), request.weights(), "weights"));
  PRIMD_ASSIGN_OR_RETURN(samples.selection, ToSelection(request));
  if (request.has_segments()) {
    PRIMD_ASSIGN_OR_RETURN(samples.segments, ToSegments(request.segments()));
  }
  return samples;
}

}  // namespace primd::protocol
