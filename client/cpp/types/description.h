// What the client knows of an Array that is more than plain numbers: a table, or a column.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "primd/table.h"
#include "primd/v1/arrays.pb.h"

namespace primd::internal {

// The least and the greatest finite value, unless there are none.
using Extent = std::optional<BinRange>;

struct Description {
  struct Field {
    std::string name;
    ElementType type;
    std::string metadata;
    bool required;
    std::shared_ptr<const Description> description;
  };
  // What has been fetched of elements that never change.
  struct Findings {
    std::mutex mutex;
    std::shared_ptr<const LabelList> labels;
    std::optional<Extent> extent;  // Of all `rows`.
  };

  // Null if there is nothing to know.
  static absl::StatusOr<std::shared_ptr<const Description>> Of(const v1::ArrayInfo& info);
  static std::shared_ptr<const Description> Of(const v1::Operand& result);

  // Of that part of the same column.
  std::shared_ptr<const Description> OfPart(v1::Part which) const;

  std::optional<LogicalType> logical{};
  std::optional<std::string> column{};  // Its name in the table that the handle is of.
  uint64_t rows = 0;                    // Of that table, or of this one.
  v1::Part part = v1::PART_UNSPECIFIED;
  std::vector<Field> fields{};  // Only a table has any.
  std::string metadata{};
  std::unique_ptr<Findings> findings = std::make_unique<Findings>();
};

absl::StatusOr<ElementType> ToType(v1::ElementType type);
LogicalType ToLogicalType(const v1::LogicalType& message);
void SetLogicalType(const LogicalType& logical, v1::LogicalType& message);

}  // namespace primd::internal
