// Results as text for people, and as JSON. Every number reads back exactly.
#pragma once

#include <string>

#include "primd/operations.h"

namespace primd::cli {

std::string InfoText(const ServerInfo& info);
std::string InfoJson(const ServerInfo& info);

// One element a line.
std::string ArrayText(const HostArray& array);
// JSON has no NaN or infinity, so those are the strings "NaN", "Infinity" and "-Infinity".
std::string ArrayJson(const HostArray& array, bool with_values, const Execution& execution);

// One bar a bin. The result must have its edges.
std::string HistogramText(const HistogramResult& result);
std::string HistogramJson(const HistogramResult& result);

}  // namespace primd::cli
