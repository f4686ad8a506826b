// Descriptions as text for people, and as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "primd/operations.h"

namespace primd::cli {

// Such as "4.0 KiB".
std::string SizeText(uint64_t bytes);

// At least one of them has answered.
std::string ReplicasText(const std::vector<ReplicaInfo>& replicas);
std::string ReplicasJson(const std::vector<ReplicaInfo>& replicas);

std::string JsonExecution(const Execution& execution);

std::string ArraysText(const std::vector<ArrayInfo>& arrays);
std::string ArraysJson(const std::vector<ArrayInfo>& arrays);
std::string ArrayJson(const ArrayInfo& array);

// One line that redraws itself, and is wiped when all is done.
std::string ProgressBar(uint64_t done_bytes, uint64_t total_bytes);

}  // namespace primd::cli
