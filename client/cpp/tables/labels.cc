#include "client/cpp/tables/labels.h"
#include "base/check.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

constexpr uint64_t kMostKeptBytes = 64 << 20;
constexpr uint64_t kPageLabels = 1 << 18;

bool AreFew(const LogicalType::Labels& labels) {
  return labels.bytes + labels.count * sizeof(int64_t) <= kMostKeptBytes;
}

absl::StatusOr<LabelList> LabelsFrom(const Job& job, const Array& column, uint64_t first,
                                     uint64_t count) {
  std::vector<uint32_t> codes(count);
  std::iota(codes.begin(), codes.end(), first);
  return LabelsAt(job, column, codes);
}

}  // namespace

const LogicalType::Labels& LabelsIn(const Array& column) {
  const std::optional<LogicalType::Labels>& labels = column.logical()->labels;
  PRIMD_CHECK(labels.has_value());
  return *labels;
}

// The daemon checks the offsets that it follows, so those that come back can be trusted.
absl::StatusOr<LabelList> LabelsAt(const Job& job, const Array& column, const Operand& codes) {
  const LogicalType::Labels& labels = LabelsIn(column);
  const Array offsets =
      Access::PartOf(column, v1::PART_LABEL_OFFSETS, ElementType::kI64, labels.count + 1);
  const Array bytes = Access::PartOf(column, v1::PART_LABEL_BYTES, ElementType::kU8, labels.bytes);
  PRIMD_ASSIGN_OR_RETURN(
      const MemcpyResult rows,
      job.Do(Operand(bytes), CopySelection(RaggedRows{offsets, codes}), MemcpyOptions()));
  return LabelList{rows.offsets.host(), rows.output.host()};
}

absl::StatusOr<std::shared_ptr<const LabelList>> AllLabels(const Job& job, const Array& column) {
  Description::Findings& findings = *Access::DescriptionOf(column)->findings;
  if (const std::scoped_lock lock(findings.mutex); findings.labels != nullptr)
    return findings.labels;
  const LogicalType::Labels& labels = LabelsIn(column);
  PRIMD_ASSIGN_OR_RETURN(LabelList fetched, LabelsFrom(job, column, 1, labels.count - 1));
  auto all = std::make_shared<const LabelList>(std::move(fetched));
  const std::scoped_lock lock(findings.mutex);
  if (AreFew(labels)) findings.labels = all;
  return all;
}

absl::Status ForEachLabel(const Job& job, const Array& column,
                          const std::function<void(uint32_t, std::string_view)>& body) {
  const LogicalType::Labels& labels = LabelsIn(column);
  const auto take = [&](const LabelList& page, uint64_t first) {
    for (size_t i = 0; i < page.size(); ++i) body(first + i, page[i]);
  };
  if (AreFew(labels)) {
    PRIMD_ASSIGN_OR_RETURN(const auto all, AllLabels(job, column));
    take(*all, 1);
    return absl::OkStatus();
  }
  for (uint64_t first = 1; first < labels.count; first += kPageLabels) {
    PRIMD_ASSIGN_OR_RETURN(
        const LabelList page,
        LabelsFrom(job, column, first, std::min(kPageLabels, labels.count - first)));
    take(page, first);
  }
  return absl::OkStatus();
}

}  // namespace primd::internal
