#include "client/cli/print/histogram.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

constexpr int kUsualBar = 50;
constexpr int kShortestBar = 10;
constexpr size_t kFlushedBytes = 64 << 10;
constexpr std::array kFlowNames = {"below", "above", "nan"};

// Of `text(i)` for each i below `count`.
int Widest(size_t count, const auto& text) {
  size_t widest = 0;
  for (size_t i = 0; i < count; ++i) widest = std::max(widest, text(i).size());
  return static_cast<int>(widest);
}

// Rounded up, so that only an empty bin has no bar.
std::string Bar(double length, bool blocks) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(blocks ? std::ceil(8 * length) : 8 * std::ceil(length));
  std::string bar;
  for (size_t i = 0; i < eighths / 8; ++i) bar += blocks ? "█" : "#";
  return bar + kEighths[eighths % 8];
}

struct Axis {
  size_t bins() const { return edges.size() - 1; }
  std::string Label(size_t bin) const {
    return meaning.labels && meaning.logical && bin < meaning.labels->size()
               ? LabelText((*meaning.labels)[bin], meaning.logical->format, style)
               : "";
  }
  // For people.
  std::string Caption(size_t bin) const {
    if (meaning.labels) return Label(bin);
    return absl::StrFormat("[%*s, %*s%c", width, edges[bin], width, edges[bin + 1],
                           bin + 1 == bins() && !open_end ? ']' : ')');
  }
  int CaptionWidth() const {
    return Widest(bins(), [this](size_t bin) { return Caption(bin); });
  }

  std::string prefix;  // Of the names of its columns and members.
  Style style;
  Meanings::Axis meaning;
  Elements edges;
  bool open_end;
  int width = 0;  // Of an edge, on a terminal.
};

class Printer {
 public:
  Printer(const HistogramResult& result, const Meanings& meanings, Style style,
          const TextSink& sink)
      : result_(result),
        style_(style),
        sink_(sink),
        counts_(result.counts.host(), style),
        statistic_(result.statistic.host(), style, meanings.statistic),
        flow_(result.flow.host(), style) {
    const auto add = [&](const std::string& prefix, const Output& edges, bool open_end) {
      if (edges.host().size() == 0) return;
      const Meanings::Axis own =
          axes_.size() < meanings.axes.size() ? meanings.axes[axes_.size()] : Meanings::Axis();
      Axis& axis = axes_.emplace_back(
          Axis{prefix, style, own, {edges.host(), style, own.logical}, open_end});
      if (style == Style::kTerminal && !own.labels)
        axis.width = Widest(axis.edges.size(), [&](size_t i) { return axis.edges[i]; });
    };
    add("", result.edges, result.open_end);
    add("y_", result.y_edges, result.y_open_end);
    for (size_t i = 0; i < result.more_edges.size(); ++i)
      add(absl::StrCat("axis", i + 3, "_"), result.more_edges[i], result.more_open_ends[i]);
    outer_ = result.flow.host().shape();
    outer_.resize(outer_.size() - (axes_.size() == 1 ? 1 : 2));
  }

  absl::Status Write(Terminal terminal) {
    if (style_ == Style::kJson) {
      Json();
    } else if (style_ == Style::kTerminal && axes_.size() <= 2) {
      ForPeople(terminal);
    } else {
      Rows(style_ == Style::kCsv ? ',' : '\t');
    }
    Flush(0);
    return status_;
  }

 private:
  bool HasStatistic() const {
    return result_.statistic.host().shape() == result_.counts.host().shape() && counts_.size() != 0;
  }
  bool IsWeighted() const { return result_.counts.host().type() == ElementType::kF64; }

  void Flush(size_t least = kFlushedBytes) {
    if (text_.size() < least) return;
    if (status_.ok()) status_ = sink_(text_);
    text_.clear();
  }

  // The extreme of no integers would read as a 0.
  std::string Shown(size_t index) const {
    if (!HasStatistic()) return counts_[index];
    return !axes_.empty() && result_.counts.values<int64_t>()[index] == 0 ? "empty"
                                                                          : statistic_[index];
  }

  // Negative sums of weights, and those that are not finite, get none.
  double Height(size_t index) const {
    const HostArray& shown = (HasStatistic() ? result_.statistic : result_.counts).host();
    const double height = Visit(
        shown.type(), [&]<typename T>(T) { return static_cast<double>(shown.values<T>()[index]); });
    return std::isfinite(height) && height > 0 ? height : 0;
  }

  void ForPeople(Terminal terminal) {
    for (size_t i = 0; axes_.empty() && i < counts_.size(); ++i) text_ += Shown(i) + "\n";
    for (uint64_t i = 0; !axes_.empty() && i < CountOf(outer_); ++i) {
      if (outer_.size() == 1) absl::StrAppend(&text_, "histogram ", i, "\n");
      if (outer_.size() == 2)
        absl::StrAppend(&text_, "segment ", i / outer_[1], ", channel ", i % outer_[1], "\n");
      const size_t bins = counts_.size() / CountOf(outer_);
      const int width = Widest(bins, [&](size_t bin) { return Shown(i * bins + bin); });
      axes_.size() == 1 ? Bars(i * bins, width, terminal) : Grid(i * bins, width);
      for (size_t axis = 0; axis < axes_.size(); ++axis) {
        const size_t at = 3 * (i * axes_.size() + axis);
        if (flow_[at] == "0" && flow_[at + 1] == "0" && flow_[at + 2] == "0") continue;
        absl::StrAppendFormat(&text_, "in no %sbin: %s below, %s above, %s NaN\n",
                              axes_.size() == 1 ? "" : std::array{"x ", "y "}[axis], flow_[at],
                              flow_[at + 1], flow_[at + 2]);
      }
    }
  }

  void Bars(size_t first, int width, Terminal terminal) {
    const Axis& axis = axes_[0];
    const int caption_width = axis.CaptionWidth();
    const int room = terminal.columns == 0
                         ? kUsualBar
                         : std::max(terminal.columns - caption_width - width - 3, kShortestBar);
    double tallest = 0;
    for (size_t bin = 0; bin < axis.bins(); ++bin) tallest = std::max(tallest, Height(first + bin));
    for (size_t bin = 0; bin < axis.bins(); ++bin, Flush()) {
      absl::StrAppendFormat(&text_, "%-*s %*s", caption_width, axis.Caption(bin), width,
                            Shown(first + bin));
      if (Height(first + bin) > 0)
        text_ += " " + Bar(Height(first + bin) / tallest * room, terminal.blocks);
      text_ += '\n';
    }
  }

  void Grid(size_t first, int width) {
    const int caption_width = axes_[0].CaptionWidth();
    width = std::max(width, axes_[1].CaptionWidth());
    const auto add_row = [&](const std::string& caption, const auto& cell) {
      absl::StrAppendFormat(&text_, "%*s", caption_width, caption);
      for (size_t i = 0; i < axes_[1].bins(); ++i, Flush())
        absl::StrAppendFormat(&text_, " %*s", width, cell(i));
      text_ += '\n';
    };
    add_row("x \\ y", [&](size_t i) { return axes_[1].Caption(i); });
    for (size_t row = 0; row < axes_[0].bins(); ++row)
      add_row(axes_[0].Caption(row),
              [&](size_t i) { return Shown(first + row * axes_[1].bins() + i); });
  }

  void Rows(char separator) {
    const auto add = [&](const std::string& cell) { text_.append(cell).push_back(separator); };
    if (outer_.size() == 1) add("histogram");
    if (outer_.size() == 2) add(std::string("segment") + separator + "channel");
    for (const Axis& axis : axes_)
      add(axis.meaning.labels ? axis.prefix + "label"
                              : axis.prefix + "lo" + separator + axis.prefix + "hi");
    const Elements squares(result_.squares.host(), style_);
    const Elements* second = HasStatistic() ? &statistic_ : nullptr;
    if (IsWeighted()) second = &squares;
    add("count");
    if (second != nullptr) add(IsWeighted() ? "squares" : "statistic");
    text_.back() = '\n';

    for (size_t i = 0; i < counts_.size(); ++i, Flush()) {
      size_t later = counts_.size();  // The cells for each step along an axis.
      const auto index_along = [&](size_t extent) { return i / (later /= extent) % extent; };
      for (const uint64_t extent : outer_) add(absl::StrCat(index_along(extent)));
      for (const Axis& axis : axes_) {
        const size_t bin = index_along(axis.bins());
        add(axis.meaning.labels ? axis.Label(bin) : axis.edges[bin]);
        if (!axis.meaning.labels) add(axis.edges[bin + 1]);
      }
      add(counts_[i]);
      if (second != nullptr) add((*second)[i]);
      text_.back() = '\n';
    }
  }

  // Lists of lists, of the cells from `next` on.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the shape is long.
  void Nested(std::span<const uint64_t> shape, const auto& cell, size_t& next) {
    Flush();
    text_ += shape.empty() ? cell(next++) : "[";
    if (shape.empty()) return;
    for (uint64_t i = 0; i < shape.front(); ++i) {
      text_ += i == 0 ? "" : ", ";
      Nested(shape.subspan(1), cell, next);
    }
    text_ += ']';
  }

  void Member(const std::string& name, const Shape& shape,
              const std::function<std::string(size_t)>& cell) {
    absl::StrAppend(&text_, "\"", name, "\": ");
    size_t next = 0;
    Nested(shape, cell, next);
    text_ += ", ";
  }

  void Json() {
    const auto add_array = [&](const std::string& name, const Shape& shape, const Elements& cells) {
      Member(name, shape, [&](size_t i) { return cells[i]; });
    };
    const auto add_flow = [&](const Elements& flow, const char* suffix) {
      for (size_t stride = 3 * axes_.size(), own = 0; own < stride; ++own)
        Member(absl::StrCat(axes_[own / 3].prefix, kFlowNames[own % 3], suffix), outer_,
               [&](size_t i) { return flow[i * stride + own]; });
    };
    const Shape& shape = result_.counts.host().shape();
    text_ += '{';
    add_array("counts", shape, counts_);
    if (HasStatistic()) add_array("statistic", shape, statistic_);
    for (const Axis& axis : axes_) {
      if (axis.meaning.labels) {
        Member(axis.prefix + "labels", {axis.meaning.labels->size()},
               [&](size_t bin) { return axis.Label(bin); });
      } else {
        add_array(axis.prefix + "edges", {axis.edges.size()}, axis.edges);
      }
    }
    add_flow(flow_, "");
    if (IsWeighted()) {
      add_array("squares", shape, {result_.squares.host(), style_});
      add_flow({result_.flow_squares.host(), style_}, "_squares");
    }
    for (const Axis& axis : axes_)
      Member(axis.prefix + "open_end", {},
             [&](size_t) { return axis.open_end ? "true" : "false"; });
    absl::StrAppend(&text_, "\"execution\": ", JsonExecution(result_.execution), "}\n");
  }

  const HistogramResult& result_;
  const Style style_;
  const TextSink& sink_;
  const Elements counts_;
  const Elements statistic_;
  const Elements flow_;
  std::vector<Axis> axes_;
  Shape outer_;  // The axes for segments and channels.
  std::string text_;
  absl::Status status_;
};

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

absl::Status WriteHistogram(const HistogramResult& result, const Meanings& meanings, Style style,
                            Terminal terminal, const TextSink& sink) {
  return Printer(result, meanings, style, sink).Write(terminal);
}

}  // namespace primd::cli
