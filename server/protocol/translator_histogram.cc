// The Translator's six forms of a HistogramRequest.

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "base/status_macros.h"
#include "server/ops/histogram/accumulators.h"
#include "server/ops/histogram/statistic.h"
#include "server/protocol/fields.h"
#include "server/protocol/translator.h"

namespace primd::protocol {
namespace {

using errors::Error;
using errors::Reason;
using Request = v1::HistogramRequest;
using Response = v1::HistogramResponse;

// The groups of fields that a form may have.
enum Part : uint16_t {
  kSamples = 1,
  kBins = 2,
  kResults = 4,
  kFillId = 8,
  kMerge = 16,
  kLike = 32,
  kWeights = 64,
  kSquares = 128,
  kFlowBins = 256,
  kStatistic = 512,
  kContents = 1024
};

// No field is accepted and ignored.
absl::Status CheckHasOnly(const Request& request, int parts, const char* form) {
  struct Field {
    const char* name;
    Part part;
    bool given;
  };
  const auto in_more_axes = [&](auto has) { return std::ranges::any_of(request.more_axes(), has); };
  const auto fields = std::to_array<Field>(
      {{"samples", kSamples, request.has_samples()},
       {"y_samples", kSamples, request.has_y_samples()},
       {"more_axes' samples", kSamples, in_more_axes(&v1::HistogramAxis::has_samples)},
       {"weights", kWeights, request.has_weights()},
       {"mask", kSamples, request.has_mask()},
       {"where", kSamples, !request.where().empty()},
       {"filter", kSamples, request.has_filter()},
       {"channels", kSamples, request.has_channels()},
       {"region", kSamples, request.has_region()},
       {"segments", kSamples, request.has_segments()},
       {"bins", kBins, request.has_bins()},
       {"y_bins", kBins, request.has_y_bins()},
       {"more_axes' bins", kBins, in_more_axes(&v1::HistogramAxis::has_bins)},
       {"return_edges", kResults, request.return_edges()},
       {"counts_to", kResults, request.has_counts_to()},
       {"flow_to", kResults, request.has_flow_to()},
       {"edges_to", kResults, request.has_edges_to()},
       {"y_edges_to", kResults, request.has_y_edges_to()},
       {"more_axes' edges_to", kResults, in_more_axes(&v1::HistogramAxis::has_edges_to)},
       {"squares_to", kSquares, request.has_squares_to()},
       {"flow_squares_to", kSquares, request.has_flow_squares_to()},
       {"skip_squares", kSquares, request.skip_squares()},
       {"flow_bins", kFlowBins, request.has_flow_bins()},
       {"statistic", kStatistic, request.statistic() != v1::STATISTIC_UNSPECIFIED},
       {"values", kStatistic, request.has_values()},
       {"statistic_to", kStatistic, request.has_statistic_to()},
       {"means_to", kStatistic, request.has_means_to()},
       {"contents", kContents, request.has_contents()},
       {"fill_id", kFillId, request.has_fill_id()},
       {"merge", kMerge, request.has_merge()},
       {"like", kLike, request.has_like()}});
  for (const auto& [name, part, given] : fields) {
    if (given && (parts & part) == 0)
      return Error(Reason::kInvalidValue, name, " must be left out of ", form);
  }
  return absl::OkStatus();
}

// A result that does not exist may be asked into the response, which then lacks it. So a client
// need not know what kind an accumulator is to say how it wants its results.
absl::Status CheckNoPlace(const v1::Placement& placement, const char* field, const char* lacking) {
  if (!placement.has_new_array() && !placement.has_into()) return absl::OkStatus();
  return Error(Reason::kInvalidValue, field, " names an array; there is no such result without ",
               lacking);
}

const v1::Placement& EdgesPlacementOf(const Request& request, int axis) {
  if (axis < 2) return axis == 0 ? request.edges_to() : request.y_edges_to();
  return axis - 2 < request.more_axes_size() ? request.more_axes(axis - 2).edges_to()
                                             : v1::Placement::default_instance();
}

v1::Operand* SlotOf(std::string_view field, Response& response) {
  if (field == "counts") return response.mutable_counts();
  if (field == "flow") return response.mutable_flow();
  if (field == "squares") return response.mutable_squares();
  if (field == "flow_squares") return response.mutable_flow_squares();
  if (field == "edges") return response.mutable_edges();
  if (field == "y_edges") return response.mutable_y_edges();
  if (field == "statistic") return response.mutable_statistic();
  if (field == "means") return response.mutable_means();
  for (int axis = 0; axis < response.more_axes_size(); ++axis) {
    if (field == plan::FieldsOfAxis(axis + 2).result)
      return response.mutable_more_axes(axis)->mutable_edges();
  }
  return response.mutable_accumulator();
}

}  // namespace

absl::Status Translator::Translate(const Request& request, Response& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  if (std::cmp_greater(request.more_axes_size() + 2, kMaxAxes)) {
    return Error(Reason::kLimitExceeded, "the histogram has ", request.more_axes_size() + 2,
                 " axes; it may have ", kMaxAxes);
  }
  for (const v1::HistogramAxis& axis : request.more_axes())
    PRIMD_RETURN_IF_ERROR(CheckKnown(axis, "more_axes"));
  if (request.has_accumulator()) {
    const bool adds = request.has_samples() || request.has_merge() || request.has_contents();
    return adds ? AddFill(request, response) : AddSnapshot(request, response);
  }
  if (request.statistic() != v1::STATISTIC_UNSPECIFIED && !request.has_new_accumulator())
    return AddStatistic(request, response);
  return request.has_like() && request.has_new_accumulator() ? AddCreateLike(request, response)
                                                             : AddHistogram(request, response);
}

absl::Status Translator::AddHistogram(const Request& request, Response& response) {
  plan::Histogram::Arguments arguments;
  if (request.has_new_accumulator()) {
    PRIMD_RETURN_IF_ERROR(CheckHasOnly(request, kSamples | kWeights | kBins | kFlowBins,
                                       "a request that starts an accumulator"));
    PRIMD_ASSIGN_OR_RETURN(arguments.new_accumulator,
                           ToNewArray(request.new_accumulator(), "new_accumulator"));
  } else {
    PRIMD_RETURN_IF_ERROR(
        CheckHasOnly(request, kSamples | kWeights | kBins | kResults | kSquares | kFlowBins,
                     "a request without an accumulator or a statistic"));
  }
  PRIMD_ASSIGN_OR_RETURN(arguments.samples, ToSamples(request));
  const size_t axes = arguments.samples.axes.size();
  PRIMD_ASSIGN_OR_RETURN(arguments.bins, ToBins(request, axes));
  PRIMD_ASSIGN_OR_RETURN(arguments.to, ToPlacements(request, arguments.samples.axes[0].form, axes,
                                                    request.has_weights()));
  arguments.flow_bins =
      request.has_flow_bins()
          ? request.flow_bins()
          : request.has_new_accumulator() && !request.has_segments() && !request.has_channels();
  PRIMD_ASSIGN_OR_RETURN(const auto* histogram, plan_.Add<plan::Histogram>(std::move(arguments)));
  ShowHistogram(*histogram, histogram->binning(), response);
  return absl::OkStatus();
}

absl::Status Translator::AddStatistic(const Request& request, Response& response) {
  PRIMD_RETURN_IF_ERROR(CheckHasOnly(request, kSamples | kBins | kResults | kStatistic,
                                     "a request with a statistic"));
  if (!v1::Statistic_IsValid(request.statistic()))
    return UnknownEnum("statistic", request.statistic(), "Statistic");
  if (request.has_means_to() && request.statistic() != v1::STATISTIC_STD)
    return Error(Reason::kInvalidValue, "means_to is given; it is only for STATISTIC_STD");
  plan::Statistic::Arguments arguments{
      .samples = {},
      .bins = {},
      .kind = static_cast<plan::Statistic::Kind>(request.statistic() - 1)};
  plan::Samples& samples = arguments.samples;
  PRIMD_ASSIGN_OR_RETURN(samples, ToSamples(request));
  const plan::Form form = samples.axes[0].form;
  if (request.has_bins() || request.has_values() || samples.axes.size() > 1) {
    PRIMD_ASSIGN_OR_RETURN(arguments.bins, ToBins(request, samples.axes.size()));
    PRIMD_ASSIGN_OR_RETURN(samples.weights,
                           ToColumn(request.has_values(), request.values(), "values"));
  } else if (request.has_channels() || request.has_region()) {
    return Error(Reason::kInvalidValue,
                 "channels and region must be left out of a statistic without bins");
  } else {
    samples.weights = std::exchange(samples.axes, {})[0];
  }
  PRIMD_ASSIGN_OR_RETURN(arguments.to,
                         ToPlacements(request, form, samples.axes.size(), /*weighted=*/false));
  PRIMD_ASSIGN_OR_RETURN(arguments.statistic_to,
                         ToPlacement(request.statistic_to(), "statistic_to", form));
  PRIMD_ASSIGN_OR_RETURN(arguments.means_to,
                         ToPlacement(request.means_to(), "means_to", form, /*optional=*/true));
  PRIMD_ASSIGN_OR_RETURN(const auto* statistic, plan_.Add<plan::Statistic>(std::move(arguments)));
  ShowHistogram(*statistic, statistic->binning(), response);
  return absl::OkStatus();
}

absl::Status Translator::AddCreateLike(const Request& request, Response& response) {
  PRIMD_RETURN_IF_ERROR(CheckHasOnly(request, kLike, "a request with like"));
  PRIMD_ASSIGN_OR_RETURN(const plan::Operand like, ToAccumulator(request.like(), "like"));
  PRIMD_ASSIGN_OR_RETURN(const plan::ToNewArray array,
                         ToNewArray(request.new_accumulator(), "new_accumulator"));
  PRIMD_ASSIGN_OR_RETURN(const auto* create, plan_.Add<plan::CreateLike>({like, array}));
  ShowHistogram(*create, like->array->accumulator->binning, response);
  return absl::OkStatus();
}

absl::Status Translator::AddFill(const Request& request, Response& response) {
  const int added = request.has_contents() ? kContents : kSamples | kWeights;
  PRIMD_RETURN_IF_ERROR(request.has_merge()
                            ? CheckHasOnly(request, kMerge | kFillId, "a merge")
                            : CheckHasOnly(request, added | kFillId, "a fill of an accumulator"));
  PRIMD_ASSIGN_OR_RETURN(const plan::Operand accumulator,
                         ToAccumulator(request.accumulator(), "accumulator"));
  std::optional<arrays::FillId> id;
  if (request.has_fill_id()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(request.fill_id(), "fill_id"));
    id = {request.fill_id().writer(), request.fill_id().sequence()};
  }
  const plan::Addition* addition = nullptr;
  if (request.has_merge()) {
    PRIMD_ASSIGN_OR_RETURN(const plan::Operand from, ToAccumulator(request.merge(), "merge"));
    PRIMD_ASSIGN_OR_RETURN(addition, plan_.Add<plan::Merge>({accumulator, from, id}));
  } else if (request.has_contents()) {
    PRIMD_ASSIGN_OR_RETURN(auto sums, ToSums(request.contents()));
    PRIMD_ASSIGN_OR_RETURN(addition,
                           plan_.Add<plan::AddContents>({accumulator, std::move(sums), id}));
  } else {
    PRIMD_ASSIGN_OR_RETURN(plan::Samples samples, ToSamples(request));
    PRIMD_ASSIGN_OR_RETURN(addition, plan_.Add<plan::Fill>({accumulator, std::move(samples), id}));
  }
  responders_.emplace_back(
      [&response, addition] { response.set_repeated_fill(addition->repeated()); });
  return absl::OkStatus();
}

absl::StatusOr<std::vector<plan::Operand>> Translator::ToSums(
    const v1::HistogramContents& contents) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(contents, "contents"));
  std::vector<plan::Operand> sums(contents.has_squares() || contents.has_flow_squares() ? 4 : 2);
  PRIMD_ASSIGN_OR_RETURN(sums[0],
                         ToOperand(contents.has_counts(), contents.counts(), "contents.counts"));
  PRIMD_ASSIGN_OR_RETURN(sums[1], ToOperand(contents.has_flow(), contents.flow(), "contents.flow"));
  if (sums.size() == 2) return sums;
  PRIMD_ASSIGN_OR_RETURN(sums[2],
                         ToOperand(contents.has_squares(), contents.squares(), "contents.squares"));
  PRIMD_ASSIGN_OR_RETURN(sums[3], ToOperand(contents.has_flow_squares(), contents.flow_squares(),
                                            "contents.flow_squares"));
  return sums;
}

absl::Status Translator::AddSnapshot(const Request& request, Response& response) {
  PRIMD_RETURN_IF_ERROR(
      CheckHasOnly(request, kResults | kSquares | kFlowBins,
                   "a snapshot, which is a request with an accumulator and no samples"));
  PRIMD_ASSIGN_OR_RETURN(const plan::Operand accumulator,
                         ToAccumulator(request.accumulator(), "accumulator"));
  const arrays::Binning& binning = accumulator->array->accumulator->binning;
  PRIMD_ASSIGN_OR_RETURN(auto to, ToPlacements(request, plan::Form::kBytes, binning.grid.axis_count,
                                               binning.grid.Weighted()));
  PRIMD_ASSIGN_OR_RETURN(
      const auto* snapshot,
      plan_.Add<plan::Snapshot>({accumulator, std::move(to), request.flow_bins()}));
  ShowHistogram(*snapshot, snapshot->binning(), response);
  return absl::OkStatus();
}

absl::StatusOr<plan::HistogramResults::Placements> Translator::ToPlacements(const Request& request,
                                                                            plan::Form form,
                                                                            uint32_t axes,
                                                                            bool weighted) {
  plan::HistogramResults::Placements to;
  PRIMD_ASSIGN_OR_RETURN(to.counts, ToPlacement(request.counts_to(), "counts_to", form));
  PRIMD_ASSIGN_OR_RETURN(to.flow, ToPlacement(request.flow_to(), "flow_to", form));
  for (uint32_t axis = 0; axis < std::max(axes, 2U + request.more_axes_size()); ++axis) {
    const plan::AxisFields& fields = plan::FieldsOfAxis(axis);
    const v1::Placement& given = EdgesPlacementOf(request, static_cast<int>(axis));
    plan::Placement& place = to.edges.emplace_back();
    PRIMD_ASSIGN_OR_RETURN(place,
                           ToPlacement(given, fields.result_to.c_str(), form, /*optional=*/true));
    if (request.return_edges() && std::holds_alternative<plan::Nowhere>(place))
      place = plan::ToResponse{form};
    if (axis >= axes)
      PRIMD_RETURN_IF_ERROR(CheckNoPlace(given, fields.result_to.c_str(),
                                         (axis == 0 ? fields.bins : fields.samples).c_str()));
  }
  if (request.skip_squares() && (request.has_squares_to() || request.has_flow_squares_to()))
    return Error(Reason::kInvalidValue,
                 "skip_squares is set, and so is a place for the squares; only one may be");
  PRIMD_ASSIGN_OR_RETURN(
      to.squares, ToPlacement(request.squares_to(), "squares_to", form, request.skip_squares()));
  PRIMD_ASSIGN_OR_RETURN(to.flow_squares, ToPlacement(request.flow_squares_to(), "flow_squares_to",
                                                      form, request.skip_squares()));
  if (!weighted) {
    PRIMD_RETURN_IF_ERROR(CheckNoPlace(request.squares_to(), "squares_to", "weights"));
    PRIMD_RETURN_IF_ERROR(CheckNoPlace(request.flow_squares_to(), "flow_squares_to", "weights"));
  }
  return to;
}

absl::StatusOr<plan::Operand> Translator::ToAccumulator(const v1::ArrayRef& reference,
                                                        const char* field) {
  PRIMD_ASSIGN_OR_RETURN(auto array, Find(reference, field));
  return plan::AccumulatorOperand(field, std::move(array));
}

void Translator::ShowHistogram(const plan::Operation& operation, const arrays::Binning& binning,
                               Response& response) {
  response.set_open_end(binning.open_ends[0]);
  response.set_y_open_end(binning.open_ends[1]);
  for (uint32_t axis = 2; axis < binning.grid.axis_count; ++axis)
    response.add_more_axes()->set_open_end(binning.open_ends[axis]);
  response.set_flow_bins(binning.grid.flow_bins);
  for (plan::Result* result : operation.results()) {
    Show(*result, [&response, result] { return SlotOf(result->field, response); });
  }
}

}  // namespace primd::protocol
