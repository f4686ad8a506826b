#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/formats.h"
#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/histogram.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

// A table has a row for each bin, and none for the samples outside them.
void TellFlow(const HistogramResult& result) {
  if (std::ranges::any_of(result.flow.host().bytes(),
                          [](std::byte byte) { return byte != std::byte{0}; }))
    Tell("some samples are in no bin; JSON has their counts");
}

class HistogramCommand {
 public:
  HistogramCommand(const Client& client, const Arguments& arguments, Inputs& inputs, Input input)
      : client_(client),
        inputs_(inputs),
        arguments_(arguments),
        flags_(arguments.histogram),
        call_(arguments.call),
        input_(std::move(input)) {}

  absl::Status Run() {
    const bool has_bins = flags_.x.given || flags_.y.given;
    if (!flags_.into.empty()) {
      return has_bins
                 ? absl::InvalidArgumentError("--into takes no bins; the accumulator has its own")
                 : AddToAccumulator();
    }
    if (!has_bins && flags_.new_accumulator.empty()) {
      PRIMD_ASSIGN_OR_RETURN(const std::optional<Array> accumulator, InputAsAccumulator());
      if (accumulator)
        return Show([&](const HistogramOptions& options) {
          return client_.Snapshot(*accumulator, options, call_);
        });
    }
    PRIMD_ASSIGN_OR_RETURN(const Samples samples, MakeSamples());
    PRIMD_ASSIGN_OR_RETURN(const Axes axes, MakeAxes(samples));
    if (flags_.new_accumulator.empty()) {
      return Show([&](const HistogramOptions& options) {
        return client_.Histogram(samples, axes, options, call_);
      });
    }
    const std::string name = Bare(flags_.new_accumulator);
    PRIMD_ASSIGN_OR_RETURN(const NewArray home, HomeFor(client_, name, arguments_));
    PRIMD_ASSIGN_OR_RETURN(const Array made, client_.CreateAccumulator(samples, axes, home, call_));
    return Publish(client_, made, name, arguments_);
  }

 private:
  struct Counts {
    Output output;
    Execution execution;
  };

  template <typename Count>
  absl::Status Show(Count count) const {
    const OutputOptions output = arguments_.Output();
    PRIMD_ASSIGN_OR_RETURN(const OutputFormat format, output.Format());
    if (!output.path.starts_with('@') && format != OutputFormat::kRaw &&
        format != OutputFormat::kNpy) {
      OutputFile file(output.path.empty() ? "-" : output.path);
      PRIMD_RETURN_IF_ERROR(file.Open());
      PRIMD_ASSIGN_OR_RETURN(const HistogramResult result,
                             count({.return_edges = true, .statistic = flags_.statistic}));
      PRIMD_RETURN_IF_ERROR(WriteHistogram(result, meanings_, StyleOf(format),
                                           Terminal::OfStandardOutput(),
                                           std::bind_front(&OutputFile::Append, &file)));
      PRIMD_RETURN_IF_ERROR(file.Flush());
      if (format == OutputFormat::kCsv || format == OutputFormat::kTsv) TellFlow(result);
      if (output.json && !output.ToStandardOutput())
        PRIMD_RETURN_IF_ERROR(WriteHistogram(result, meanings_, Style::kJson, {}, Print));
      return file.Commit();
    }
    return Deliver(client_, arguments_, values_ ? TimesLike(*values_) : nullptr,
                   [&](const Placement& to) -> absl::StatusOr<Counts> {
                     HistogramOptions options{.skip_squares = true, .statistic = flags_.statistic};
                     (flags_.statistic ? options.statistic_to : options.counts_to) = to;
                     PRIMD_ASSIGN_OR_RETURN(const HistogramResult result, count(options));
                     return Counts{flags_.statistic ? result.statistic : result.counts,
                                   result.execution};
                   });
  }

  absl::StatusOr<std::optional<Array>> InputAsAccumulator() const {
    if (!input_.array || input_.array->logical() != nullptr || flags_.DescribesSamples() ||
        arguments_.filters.Given())
      return std::nullopt;
    PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client_.Describe(*input_.array, call_));
    return info.accumulator ? input_.array : std::nullopt;
  }

  absl::Status AddToAccumulator() {
    PRIMD_ASSIGN_OR_RETURN(const Array into, client_.Open(Bare(flags_.into), call_));
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Array> from, InputAsAccumulator());
    PRIMD_ASSIGN_OR_RETURN(const Samples samples, MakeSamples());
    PRIMD_ASSIGN_OR_RETURN(const FillResult result,
                           from ? client_.Merge(into, *from, flags_.fill, call_)
                                : client_.Fill(into, samples, flags_.fill, call_));
    if (!arguments_.json) return Print(result.repeated ? "this fill had been added before\n" : "");
    return Print(absl::StrCat(R"({"repeated": )", result.repeated ? "true" : "false",
                              R"(, "execution": )", JsonExecution(result.execution), "}\n"));
  }

  absl::Status Open(const std::string& input, std::optional<Operand>& column) const {
    if (input.empty()) return absl::OkStatus();
    PRIMD_ASSIGN_OR_RETURN(column, inputs_.Optional(input));
    return absl::OkStatus();
  }

  static bool HasLabels(const Input& column) { return column.HasOwnTerms() && !TimeTypeOf(column); }

  absl::StatusOr<Axes> MakeAxes(const Samples& samples) {
    if (flags_.statistic && flags_.values.empty()) {
      if (!flags_.x.given && flags_.y_samples.empty()) return Axes{};
      return absl::InvalidArgumentError("with bins, --statistic needs --values");
    }
    if (!flags_.x.has_kind && !HasLabels(input_))
      return absl::InvalidArgumentError("give --bins, --edges or --integers");
    if (flags_.y_samples.empty() ? flags_.y.given
                                 : !flags_.y.has_kind && !HasLabels(coordinates_[1]))
      return absl::InvalidArgumentError(
          "--y goes with one of --y-bins, --y-edges and --y-integers");
    Axes axes;
    PRIMD_ASSIGN_OR_RETURN(axes.x, MakeBins(flags_.x, samples));
    if (samples.y) {
      PRIMD_ASSIGN_OR_RETURN(axes.y, MakeBins(flags_.y, samples));
    }
    for (const HistogramArguments::MoreAxis& more : flags_.more) {
      PRIMD_ASSIGN_OR_RETURN(axes.more.emplace_back(), MakeBins(more.axis, samples));
    }
    return axes;
  }

  // For the next of the coordinates.
  absl::StatusOr<Bins> MakeBins(const HistogramArguments::Axis& axis, const Samples& samples) {
    const Input& column = coordinates_[meanings_.axes.size()];
    Meanings::Axis& meaning = meanings_.axes.emplace_back();
    Bins bins = axis.bins;
    if (column.array && column.HasOwnTerms()) {
      const bool has_edges = bins.count != 0 || !axis.listed.empty();
      if (!axis.edges.empty() || bins.logarithmic || has_edges == HasLabels(column)) {
        return absl::InvalidArgumentError(
            HasLabels(column) ? "the column holds text, which has a bin for each label; give no "
                                "bins, or write its dates as 2024-12-31"
                              : "the column holds times; give --bins, or a list of --edges");
      }
      meaning.logical = LogicalType{FormatOf(*column.array)};
      PRIMD_ASSIGN_OR_RETURN(bins, client_.BinsOf(*column.array,
                                                  {bins.count,
                                                   {axis.listed.begin(), axis.listed.end()},
                                                   bins.open_end,
                                                   samples.mask,
                                                   samples.filter},
                                                  call_));
      if (!HasLabels(column)) return bins;
      PRIMD_ASSIGN_OR_RETURN(meaning.labels, client_.Labels(*column.array, {}, call_));
    } else if (axis.is_range) {
      PRIMD_ASSIGN_OR_RETURN(const Number lo, ToNumber("the range", axis.listed[0]));
      PRIMD_ASSIGN_OR_RETURN(const Number hi, ToNumber("the range", axis.listed[1]));
      bins.range = {lo, hi};
    } else if (!axis.listed.empty()) {
      PRIMD_ASSIGN_OR_RETURN(bins.edges, ToNumbers("the list of edges", axis.listed));
    }
    PRIMD_RETURN_IF_ERROR(Open(axis.edges, bins.edges));
    return bins;
  }

  absl::StatusOr<Samples> MakeSamples() {
    Samples samples{.x = input_.operand, .channels = flags_.channels};
    coordinates_ = {input_};
    if (!flags_.y_samples.empty()) {
      PRIMD_ASSIGN_OR_RETURN(const Input y, inputs_.Column(flags_.y_samples));
      samples.y = coordinates_.emplace_back(y).operand;
    }
    PRIMD_RETURN_IF_ERROR(Open(flags_.weights, samples.weights));
    if (!flags_.values.empty()) {
      PRIMD_ASSIGN_OR_RETURN(values_, inputs_.Column(flags_.values));
      samples.values = values_->operand;
    }
    if (!values_) values_ = input_;
    if (!flags_.statistic || flags_.statistic == Statistic::kCount) values_.reset();
    if (values_) meanings_.statistic = TimeTypeOf(*values_);
    if (flags_.statistic == Statistic::kStd && meanings_.statistic &&
        MeaningOf(meanings_.statistic->format) == Meaning::kInstant)
      return absl::InvalidArgumentError("dates have no deviation");
    for (const HistogramArguments::MoreAxis& axis : flags_.more) {
      PRIMD_ASSIGN_OR_RETURN(const Input column, inputs_.Column(axis.samples));
      samples.more.push_back(coordinates_.emplace_back(column).operand);
    }
    const bool accumulates = !flags_.into.empty() || !flags_.new_accumulator.empty();
    if (accumulates && std::ranges::any_of(coordinates_, &Input::HasOwnTerms))
      return absl::InvalidArgumentError("an accumulator counts numbers, and not dates or labels");
    PRIMD_ASSIGN_OR_RETURN(const Filters filters, inputs_.OpenFilters());
    samples.mask = filters.mask;
    samples.filter = filters.filter;
    Shape shape = input_.shape;
    if (flags_.region) {
      PRIMD_ASSIGN_OR_RETURN(samples.region, RegionOf(*flags_.region, shape));
    }
    if (flags_.rows || flags_.segments) {
      PRIMD_ASSIGN_OR_RETURN(const uint64_t count,
                             flags_.segments ? *flags_.segments : RowsOf(shape));
      samples.segments = Segments{.count = count};
    }
    if (!flags_.offsets.empty())
      PRIMD_RETURN_IF_ERROR(Open(flags_.offsets, samples.segments.emplace(Segments()).offsets));
    return samples;
  }

  // Also cuts `shape`, which is [..., height, width] or [..., height, width, channels], down to it.
  absl::StatusOr<Region> RegionOf(const std::array<uint64_t, 4>& rectangle, Shape& shape) const {
    const auto [left, top, columns, rows] = rectangle;
    const uint64_t channels = flags_.channels ? flags_.channels->count : 1;
    const bool has_channels = flags_.channels && !shape.empty() && shape.back() == channels;
    if (has_channels) shape.pop_back();
    if (shape.size() < 2 || has_channels != flags_.channels.has_value()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the input has the shape [", absl::StrJoin(input_.shape, ", "),
          "]; --region needs [..., height, width", flags_.channels ? ", channels]" : "]"));
    }
    const uint64_t width = std::exchange(shape.back(), columns);
    const uint64_t height = std::exchange(shape[shape.size() - 2], rows);
    if (left > width || columns > width - left || top > height || rows > height - top) {
      return absl::OutOfRangeError(absl::StrCat("--region must lie within the image, which is ",
                                                width, " wide and ", height, " high"));
    }
    return Region{(top * width + left) * channels,
                  columns,
                  rows,
                  width * channels,
                  CountOf(Shape(shape.begin(), shape.end() - 2)),
                  height * width * channels};
  }

  const Client& client_;
  Inputs& inputs_;
  const Arguments& arguments_;
  const HistogramArguments& flags_;
  const CallOptions& call_;
  const Input input_;
  std::vector<Input> coordinates_;
  std::optional<Input> values_;  // Of a statistic.
  Meanings meanings_;
};

}  // namespace

absl::Status Histogram(const Client& client, const Arguments& arguments) {
  Inputs inputs(client, arguments);
  PRIMD_ASSIGN_OR_RETURN(Input input, inputs.Main());
  return HistogramCommand(client, arguments, inputs, std::move(input)).Run();
}

}  // namespace primd::cli
