#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/operands.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/histogram.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

std::string Formatted(const HistogramResult& result, OutputFormat format) {
  if (format == OutputFormat::kJson) return HistogramJson(result);
  if (format == OutputFormat::kLines) return HistogramText(result, Terminal::OfStandardOutput());
  return HistogramTable(result, format == OutputFormat::kTsv ? "\t" : ",");
}

// A table has a row for each bin, and none for the samples outside them.
void TellFlow(const HistogramResult& result) {
  const std::vector<std::string> flow = ElementTexts(result.flow.host());
  if (std::ranges::any_of(flow, [](const std::string& count) { return count != "0"; }))
    Tell("some samples are in no bin; JSON has their counts");
}

class HistogramCommand {
 public:
  HistogramCommand(const Client& client, const Arguments& arguments, Input input)
      : client_(client),
        arguments_(arguments),
        flags_(arguments.histogram),
        call_(arguments.call),
        input_(std::move(input)) {}

  absl::Status Run() const {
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
    PRIMD_ASSIGN_OR_RETURN(const Axes axes, MakeAxes());
    PRIMD_ASSIGN_OR_RETURN(const Samples samples, MakeSamples());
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
      PRIMD_RETURN_IF_ERROR(file.Append(Formatted(result, format)));
      PRIMD_RETURN_IF_ERROR(file.Flush());
      if (format == OutputFormat::kCsv || format == OutputFormat::kTsv) TellFlow(result);
      if (output.json && !output.ToStandardOutput())
        PRIMD_RETURN_IF_ERROR(Print(HistogramJson(result)));
      return file.Commit();
    }
    return Deliver(client_, arguments_, [&](const Placement& to) -> absl::StatusOr<Counts> {
      HistogramOptions options{.skip_squares = true, .statistic = flags_.statistic};
      (flags_.statistic ? options.statistic_to : options.counts_to) = to;
      PRIMD_ASSIGN_OR_RETURN(const HistogramResult result, count(options));
      return Counts{flags_.statistic ? result.statistic : result.counts, result.execution};
    });
  }

  absl::StatusOr<std::optional<Array>> InputAsAccumulator() const {
    if (!input_.array || flags_.DescribesSamples() || arguments_.filters.Given())
      return std::nullopt;
    PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client_.Describe(*input_.array, call_));
    return info.accumulator ? input_.array : std::nullopt;
  }

  absl::Status AddToAccumulator() const {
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
    PRIMD_ASSIGN_OR_RETURN(column, OpenColumn(client_, input, arguments_));
    return absl::OkStatus();
  }

  absl::StatusOr<Axes> MakeAxes() const {
    if (flags_.statistic && flags_.values.empty()) {
      if (!flags_.x.given && flags_.y_samples.empty()) return Axes{};
      return absl::InvalidArgumentError("with bins, --statistic needs --values");
    }
    if (!flags_.x.has_kind) return absl::InvalidArgumentError("give --bins, --edges or --integers");
    if (flags_.y_samples.empty() ? flags_.y.given : !flags_.y.has_kind) {
      return absl::InvalidArgumentError(
          "--y goes with one of --y-bins, --y-edges and --y-integers");
    }
    Axes axes{flags_.x.bins};
    PRIMD_RETURN_IF_ERROR(Open(flags_.x.edges, axes.x.edges));
    if (flags_.y.given)
      PRIMD_RETURN_IF_ERROR(Open(flags_.y.edges, axes.y.emplace(flags_.y.bins).edges));
    for (const HistogramArguments::MoreAxis& axis : flags_.more) axes.more.push_back(axis.bins);
    return axes;
  }

  absl::StatusOr<Samples> MakeSamples() const {
    Samples samples{.x = input_.operand, .channels = flags_.channels};
    PRIMD_RETURN_IF_ERROR(Open(flags_.y_samples, samples.y));
    PRIMD_RETURN_IF_ERROR(Open(flags_.weights, samples.weights));
    PRIMD_RETURN_IF_ERROR(Open(flags_.values, samples.values));
    for (const HistogramArguments::MoreAxis& axis : flags_.more) {
      PRIMD_ASSIGN_OR_RETURN(const Operand column, OpenColumn(client_, axis.samples, arguments_));
      samples.more.push_back(column);
    }
    PRIMD_ASSIGN_OR_RETURN(const Filters filters, OpenFilters(client_, arguments_));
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
  const Arguments& arguments_;
  const HistogramArguments& flags_;
  const CallOptions& call_;
  const Input input_;
};

}  // namespace

absl::Status Histogram(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(Input input, OpenInput(client, arguments));
  return HistogramCommand(client, arguments, std::move(input)).Run();
}

}  // namespace primd::cli
