// Histograms as text for people, and as JSON. The results must be on the host, with their edges.
#pragma once

#include <string>

#include "primd/histogram.h"

namespace primd::cli {

// One bar a bin or, with two axes, a table.
std::string HistogramText(const HistogramResult& result);
std::string HistogramJson(const HistogramResult& result);

}  // namespace primd::cli
