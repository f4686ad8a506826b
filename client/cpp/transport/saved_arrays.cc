#include "client/cpp/transport/saved_arrays.h"

#include <algorithm>

#include "client/cpp/transport/footprint.h"

namespace primd::internal {

SavedArrays::Entry SavedArrays::Add(const ArrayHandle& handle) {
  const std::scoped_lock lock(mutex_);
  ever_any_ = true;
  return {this, [this, added = handles_.emplace(handle.instance_id, handle.id)](void* /*self*/) {
            const std::scoped_lock removing(mutex_);
            handles_.erase(added);
          }};
}

bool SavedArrays::Has(const std::string& instance_id, uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  return handles_.contains({instance_id, id});
}

bool SavedArrays::AnyIn(const google::protobuf::Message& request) const {
  return std::ranges::any_of(Footprint::Of(request).handles, [this](const v1::ArrayHandle* handle) {
    return Has(handle->instance_id(), handle->id());
  });
}

bool SavedArrays::any() const {
  const std::scoped_lock lock(mutex_);
  return !handles_.empty();
}

}  // namespace primd::internal
