// Arrays to and from their records: all but their memory.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/arrays/array.h"
#include "server/arrays/heap.h"
#include "state_format.pb.h"

namespace primd::state {

using ArraysById = std::map<uint64_t, std::shared_ptr<arrays::Array>>;

// `instance_id` is this server's.
format::Outline OutlineOf(const arrays::Array& array, const std::string& instance_id);
// No one may be writing to the array.
format::Array RecordOf(const arrays::Array& array, const std::string& instance_id);

// One that only stands for its name.
std::shared_ptr<arrays::Array> LostArray(const format::Outline& outline, size_t device,
                                         const std::string& name, arrays::Loss loss,
                                         const std::string& cause);
// It has memory, which has yet to be filled. Its parts must be among `loaded`.
absl::StatusOr<std::shared_ptr<arrays::Array>> ArrayOf(const format::Array& record,
                                                       const ArraysById& loaded,
                                                       const tenants::Tenant& tenant,
                                                       arrays::Heap& heap);

}  // namespace primd::state
