// What elements stand for, and tables of such columns. docs/tables.md has the rules.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/formats.h"
#include "kernels/core/element_type.h"
#include "server/tenants/pool.h"

namespace primd::arrays {

struct Array;

// Of elements that are more than plain numbers. It never changes, and copies of them share it.
struct LogicalType {
  // The elements are their numbers.
  struct Labels {
    std::shared_ptr<Array> offsets;
    std::shared_ptr<Array> bytes;
    std::string index_format;
    bool ordered = false;
    bool repeated = false;
  };

  Meaning meaning() const { return labels ? Meaning::kLabel : MeaningOf(format); }
  // An error unless elements of that type can have it.
  absl::Status Check(kernels::ElementType type) const;

  std::string format;
  std::optional<uint64_t> null_bits{};
  std::optional<Labels> labels{};
};

struct Column {
  std::string name;
  std::shared_ptr<Array> array;
  std::shared_ptr<const LogicalType> logical;  // Null for plain numbers.
  std::string metadata{};
  bool required = false;
};

// What makes an array a table. It has no elements of its own.
class Table {
 public:
  // The columns must have one length and one device, and names of their own.
  static absl::StatusOr<std::unique_ptr<Table>> Of(std::vector<Column> columns,
                                                   std::string metadata);

  absl::StatusOr<const Column*> Find(const std::string& name) const;
  const std::vector<Column>& columns() const { return columns_; }
  const std::string& metadata() const { return metadata_; }
  // Of its columns and their labels, on the device.
  uint64_t Bytes() const;
  // About what it takes on the host.
  uint64_t DescriptionBytes() const;

  tenants::Pool::Share room;  // For that.

 private:
  std::vector<Column> columns_;
  absl::flat_hash_map<std::string_view, const Column*> by_name_;
  std::string metadata_;
};

}  // namespace primd::arrays
