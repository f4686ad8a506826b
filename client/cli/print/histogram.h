// Histograms as text for people, as CSV, and as JSON. The results must be on the host, with their
// edges.
#pragma once

#include <string>

#include "primd/histogram.h"

namespace primd::cli {

// What bars are drawn on.
struct Terminal {
  int columns = 0;      // 0 if it is none.
  bool blocks = false;  // Whether it shows Unicode's block elements.

  static Terminal OfStandardOutput();
};

// One bar a bin or, with two axes, a table. With more, a row for each bin.
std::string HistogramText(const HistogramResult& result, Terminal terminal = {});
// A header, and a row for each bin.
std::string HistogramTable(const HistogramResult& result, const char* separator);
std::string HistogramJson(const HistogramResult& result);

}  // namespace primd::cli
