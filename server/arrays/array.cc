#include "server/arrays/array.h"

#include "absl/container/flat_hash_set.h"
#include "server/errors/error.h"

namespace primd::arrays {

absl::Status Array::CheckUsable() const {
  if (condition == Condition::kSound) return absl::OkStatus();
  return errors::Error(
      condition == Condition::kLost ? errors::Reason::kLostArray : errors::Reason::kArrayBehind,
      restored->trouble);
}

std::pair<std::byte*, std::shared_ptr<const Sharing>> Array::Whereabouts() const {
  const std::scoped_lock lock(moving);
  return {memory.get(), sharing};
}

void Array::MoveTo(std::shared_ptr<const Sharing> shared) {
  Memory freed_after_unlocking(shared, shared->memory.get());
  const std::scoped_lock lock(moving);
  memory.swap(freed_after_unlocking);
  sharing = std::move(shared);
}

std::vector<std::shared_ptr<Array>> PartsOf(const std::shared_ptr<Array>& whole) {
  std::vector<std::shared_ptr<Array>> parts;
  absl::flat_hash_set<const Array*> seen;
  const auto add = [&](const std::shared_ptr<Array>& part) {
    if (seen.insert(part.get()).second) parts.push_back(part);
  };
  const auto add_labels = [&](const std::shared_ptr<const LogicalType>& logical) {
    if (logical == nullptr || !logical->labels) return;
    add(logical->labels->offsets);
    add(logical->labels->bytes);
  };
  if (whole->table != nullptr) {
    for (const Column& column : whole->table->columns()) {
      add_labels(column.logical);
      add_labels(column.array->logical);
      add(column.array);
    }
  }
  add_labels(whole->logical);
  add(whole);
  return parts;
}

}  // namespace primd::arrays
