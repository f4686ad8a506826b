// Arrays that stay on the server.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "primd/host_array.h"

namespace primd {

namespace internal {
class Lease;
struct Access;
struct Description;
}  // namespace internal

// Identifies an array for as long as its server runs and, if it is saved, after that. Another
// process can open the array by it.
struct ArrayHandle {
  std::string address;
  std::string instance_id;
  uint64_t id = 0;
};

// What the elements of a table's column, and of copies of them, stand for, if they are more than
// plain numbers. operand.proto has the rules.
struct LogicalType {
  // Each element is then the number of one of these, and 0 is a null.
  struct Labels {
    uint64_t count = 0;  // The null's included.
    uint64_t bytes = 0;
    std::string index_format{};  // Arrow's, for categories. Empty for strings.
    bool ordered = false;
    bool repeated = false;  // Whether two may be equal.
  };

  std::string format;  // Arrow's, of the values.
  std::optional<uint64_t> null_bits{};
  std::optional<Labels> labels{};
};

// How things stand with an array and its server's state directory. arrays.proto has the meanings.
enum class SaveState : uint8_t { kUnnamed, kOff, kSaved, kPending, kFailing, kBehind, kLost };
// Such as "saved".
const char* NameOf(SaveState state);

struct ArrayInfo {
  ArrayHandle handle;
  std::string name;
  ElementType type = ElementType::kU8;
  Shape shape;
  uint64_t version = 0;
  std::optional<std::chrono::duration<double>> lease;  // Without one, it lives until it is deleted.
  std::string device;
  bool accumulator = false;
  std::vector<ElementType> sample_types{};  // That an accumulator counts, along each axis.
  std::optional<LogicalType> logical{};
  // Of a table, whose shape is its number of rows. Both are 0 for any other array.
  uint64_t columns = 0;
  uint64_t table_bytes = 0;
  SaveState save_state = SaveState::kUnnamed;
  std::string save_detail{};  // Why it is failing, behind or lost.
  std::optional<std::chrono::system_clock::time_point> checkpoint{};  // When it was last saved.
};

struct Listing {
  std::vector<ArrayInfo> arrays;
  absl::Status silence;  // Names the replicas that did not answer, if there were any.
};

// A resident array, or a slice of one. Copies and slices refer to the same array, and keep its
// lease alive. When the last goes, or the client does, an array that this client made is deleted,
// unless it has a name by then. So is one that has lost its name, once no client has it.
class Array {
 public:
  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  uint64_t size() const { return CountOf(shape_); }
  // That of a column is its table's.
  const ArrayHandle& handle() const;
  // Null for plain numbers.
  const LogicalType* logical() const;
  // Table::Of takes such an array, and no operation does.
  bool is_table() const;

  // Consecutive elements, counted flat. A call that gets a slice outside this one fails.
  Array Slice(uint64_t offset, uint64_t count) const;
  // The same elements in another shape. A call that gets it fails if their number differs.
  Array Reshape(Shape shape) const;
  // A call that gets the result fails with ABORTED unless the array has this version.
  Array AtVersion(uint64_t version) const;
  // The same elements without their logical type.
  Array Raw() const;

 private:
  friend struct internal::Access;
  Array(std::shared_ptr<internal::Lease> lease, ElementType type, Shape shape, uint64_t offset);

  std::shared_ptr<internal::Lease> lease_;
  ElementType type_;
  Shape shape_;
  uint64_t offset_;
  std::optional<uint64_t> version_;
  uint64_t sharing_ = 0;
  bool in_bounds_ = true;
  std::shared_ptr<const internal::Description> description_;
};

// Which replica and device a new array goes to. By default those of the call's other arrays, or
// else the first device with room, of the replica that had this client's first array. Create,
// CreateAccumulator, Put and PutTable try the other replicas if that has none.
struct NewArray {
  std::optional<Array> near{};
  std::string for_name{};  // The name that it is meant to get.
  // Or else those of a ServerInfo::Device.
  std::string replica{};
  std::string device{};
};

// What naming does if another array has the name.
enum class IfTaken : uint8_t { kFail = 1, kReplace, kReturnExisting };  // Numbered as on the wire.

struct NameOptions {
  IfTaken if_taken = IfTaken::kFail;
  // By default, it lives until it is deleted.
  std::optional<std::chrono::duration<double>> lease{};
};

}  // namespace primd
