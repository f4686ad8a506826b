#include "client/cli/print/histogram.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

using Texts = std::vector<std::string>;
using Cells = std::span<const std::string>;

constexpr int kUsualBar = 50;
constexpr int kShortestBar = 10;
constexpr std::array kFlowNames = {"below", "above", "nan"};

struct Axis {
  std::string prefix;  // Of the names of its columns and members.
  const Output& edges;
  bool open_end;
};

std::vector<Axis> AxesOf(const HistogramResult& result) {
  std::vector<Axis> axes;
  if (result.edges.host().size() != 0) axes.push_back({"", result.edges, result.open_end});
  if (result.y_edges.host().size() != 0) axes.push_back({"y_", result.y_edges, result.y_open_end});
  for (size_t i = 0; i < result.more_edges.size(); ++i)
    axes.push_back(
        {absl::StrCat("axis", i + 3, "_"), result.more_edges[i], result.more_open_ends[i]});
  return axes;
}

bool HasStatistic(const HistogramResult& result) {
  return result.statistic.host().shape() == result.counts.host().shape() &&
         result.counts.host().size() != 0;
}

// The axes for segments and channels.
Shape OuterShape(const HistogramResult& result) {
  Shape shape = result.flow.host().shape();
  shape.resize(shape.size() - (AxesOf(result).size() == 1 ? 1 : 2));
  return shape;
}

int Widest(Cells texts) {
  return texts.empty() ? 0
                       : static_cast<int>(std::ranges::max(texts, {}, &std::string::size).size());
}

Texts BinLabels(const Output& all_edges, bool open_end) {
  const Texts edges = ElementTexts(all_edges.host());
  const int width = Widest(edges);
  Texts labels;
  for (size_t i = 1; i < edges.size(); ++i) {
    labels.push_back(absl::StrFormat("[%*s, %*s%c", width, edges[i - 1], width, edges[i],
                                     i + 1 == edges.size() && !open_end ? ']' : ')'));
  }
  return labels;
}

// Negative sums of weights, and those that are not finite, get none.
std::vector<double> BarHeights(const HostArray& counts) {
  std::vector<double> heights;
  Visit(counts.type(), [&]<typename T>(T) {
    for (const T count : counts.values<T>()) heights.push_back(static_cast<double>(count));
  });
  std::ranges::replace_if(
      heights, [](double height) { return !std::isfinite(height) || height < 0; }, 0);
  return heights;
}

// Rounded up, so that only an empty bin has no bar.
std::string Bar(double length, bool blocks) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(blocks ? std::ceil(8 * length) : 8 * std::ceil(length));
  std::string bar;
  for (size_t i = 0; i < eighths / 8; ++i) bar += blocks ? "█" : "#";
  return bar + kEighths[eighths % 8];
}

std::string Bars(const Texts& labels, Cells counts, std::span<const double> heights,
                 Terminal terminal) {
  const int width = Widest(counts);
  const int room = terminal.columns == 0
                       ? kUsualBar
                       : std::max(terminal.columns - Widest(labels) - width - 3, kShortestBar);
  const double tallest = heights.empty() ? 0 : std::ranges::max(heights);
  std::string text;
  for (size_t bin = 0; bin < labels.size(); ++bin) {
    absl::StrAppendFormat(&text, "%s %*s", labels[bin], width, counts[bin]);
    if (heights[bin] > 0) text += " " + Bar(heights[bin] / tallest * room, terminal.blocks);
    text += '\n';
  }
  return text;
}

std::string Table(const Texts& row_labels, const Texts& column_labels, Cells counts) {
  const int label_width = Widest(row_labels);
  const int width = std::max(Widest(counts), Widest(column_labels));
  std::string text;
  const auto add_row = [&](const std::string& label, Cells cells) {
    absl::StrAppendFormat(&text, "%*s", label_width, label);
    for (const std::string& cell : cells) absl::StrAppendFormat(&text, " %*s", width, cell);
    text += '\n';
  };
  add_row("x \\ y", column_labels);
  for (size_t row = 0; row < row_labels.size(); ++row) {
    add_row(row_labels[row], counts.subspan(row * column_labels.size(), column_labels.size()));
  }
  return text;
}

std::string FlowLine(const char* axis, Cells flow) {
  if (std::ranges::count(flow, "0") == 3) return "";
  return absl::StrFormat("in no %sbin: %s below, %s above, %s NaN\n", axis, flow[0], flow[1],
                         flow[2]);
}

// Lists of lists, of every `stride`th cell.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the shape is long.
std::string Nested(Cells cells, std::span<const uint64_t> shape, size_t stride = 1) {
  if (shape.empty()) return cells.front();
  const size_t step = CountOf(Shape(shape.begin() + 1, shape.end())) * stride;
  Texts parts;
  for (uint64_t i = 0; i < shape.front(); ++i)
    parts.push_back(Nested(cells.subspan(i * step), shape.subspan(1), stride));
  return "[" + absl::StrJoin(parts, ", ") + "]";
}

}  // namespace

Terminal Terminal::OfStandardOutput() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
  const locale_t user = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (user == nullptr) return {size.ws_col};
  const bool utf8 = std::string_view(nl_langinfo_l(CODESET, user)) == "UTF-8";
  freelocale(user);
  return {size.ws_col, utf8};
}

std::string HistogramText(const HistogramResult& result, Terminal terminal) {
  const size_t axes = AxesOf(result).size();
  if (axes > 2) return HistogramTable(result, "\t");
  const HostArray& shown = (HasStatistic(result) ? result.statistic : result.counts).host();
  Texts counts = ElementTexts(shown);
  // The extreme of no integers would read as a 0.
  for (size_t i = 0; HasStatistic(result) && axes != 0 && i < counts.size(); ++i) {
    if (result.counts.values<int64_t>()[i] == 0) counts[i] = "empty";
  }
  if (axes == 0) return absl::StrJoin(counts, "\n") + "\n";
  const Texts flows = ElementTexts(result.flow.host());
  const Texts labels = BinLabels(result.edges, result.open_end);
  const Texts y_labels = BinLabels(result.y_edges, result.y_open_end);
  const std::vector<double> heights = BarHeights(shown);
  const Shape outer = OuterShape(result);

  std::string text;
  for (uint64_t i = 0; i < CountOf(outer); ++i) {
    if (outer.size() == 1) absl::StrAppend(&text, "histogram ", i, "\n");
    if (outer.size() == 2)
      absl::StrAppend(&text, "segment ", i / outer[1], ", channel ", i % outer[1], "\n");
    const size_t bins = counts.size() / CountOf(outer);
    const Cells own = Cells(counts).subspan(i * bins, bins);
    const Cells flow = Cells(flows).subspan(i * 3 * axes);
    if (axes == 1) {
      absl::StrAppend(&text,
                      Bars(labels, own, std::span(heights).subspan(i * bins, bins), terminal),
                      FlowLine("", flow.first(3)));
    } else {
      absl::StrAppend(&text, Table(labels, y_labels, own), FlowLine("x ", flow.first(3)),
                      FlowLine("y ", flow.subspan(3, 3)));
    }
  }
  return text;
}

std::string HistogramTable(const HistogramResult& result, const char* separator) {
  const Shape outer = OuterShape(result);
  Texts row = std::array<Texts, 3>{{{}, {"histogram"}, {"segment", "channel"}}}.at(outer.size());
  std::vector<Texts> edges;
  for (const Axis& axis : AxesOf(result)) {
    row.insert(row.end(), {axis.prefix + "lo", axis.prefix + "hi"});
    edges.push_back(ElementTexts(axis.edges.host()));
  }
  std::vector<Texts> columns;
  const auto add_column = [&](const char* name, const Output& cells) {
    row.emplace_back(name);
    columns.push_back(ElementTexts(cells.host()));
  };
  add_column("count", result.counts);
  if (result.counts.host().type() == ElementType::kF64) add_column("squares", result.squares);
  if (HasStatistic(result)) add_column("statistic", result.statistic);

  std::string text = absl::StrJoin(row, separator) + "\n";
  for (size_t i = 0; i < columns.front().size(); ++i) {
    size_t later = columns.front().size();  // The cells for each step along an axis.
    const auto index_along = [&](size_t extent) { return i / (later /= extent) % extent; };
    row.clear();
    for (const uint64_t extent : outer) row.push_back(absl::StrCat(index_along(extent)));
    for (const Texts& own : edges) {
      const size_t bin = index_along(own.size() - 1);
      row.insert(row.end(), {own[bin], own[bin + 1]});
    }
    for (const Texts& column : columns) row.push_back(column[i]);
    absl::StrAppend(&text, absl::StrJoin(row, separator), "\n");
  }
  return text;
}

std::string HistogramJson(const HistogramResult& result) {
  const std::vector<Axis> axes = AxesOf(result);
  Texts members;
  const auto add = [&](const std::string& name, const std::string& value) {
    members.push_back(absl::StrCat("\"", name, "\": ", value));
  };
  const auto add_array = [&](const std::string& name, const Output& array) {
    add(name, Nested(JsonTexts(array.host()), array.host().shape()));
  };
  const auto add_flow = [&](const Output& flow, const char* suffix) {
    const Texts cells = JsonTexts(flow.host());
    const size_t stride = 3 * axes.size();
    for (size_t i = 0; i < stride; ++i) {
      add(absl::StrCat(axes[i / 3].prefix, kFlowNames[i % 3], suffix),
          Nested(Cells(cells).subspan(std::min(i, cells.size())), OuterShape(result), stride));
    }
  };

  add_array("counts", result.counts);
  if (HasStatistic(result)) add_array("statistic", result.statistic);
  for (const Axis& axis : axes) add_array(axis.prefix + "edges", axis.edges);
  add_flow(result.flow, "");
  if (result.counts.host().type() == ElementType::kF64) {
    add_array("squares", result.squares);
    add_flow(result.flow_squares, "_squares");
  }
  for (const Axis& axis : axes) add(axis.prefix + "open_end", axis.open_end ? "true" : "false");
  add("execution", JsonExecution(result.execution));
  return "{" + absl::StrJoin(members, ", ") + "}\n";
}

}  // namespace primd::cli
