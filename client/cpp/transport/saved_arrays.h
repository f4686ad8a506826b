#pragma once

#include <google/protobuf/message.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "primd/array.h"

namespace primd::internal {

// The arrays that a client holds, and that would outlast a restart of their servers. Calls that
// use them wait for one. Thread-safe.
class SavedArrays {
 public:
  // The array counts for as long as this lives, which is no longer than the SavedArrays do.
  using Entry = std::shared_ptr<void>;

  Entry Add(const ArrayHandle& handle);

  bool Has(const std::string& instance_id, uint64_t id) const;
  bool AnyIn(const google::protobuf::Message& request) const;
  bool any() const;
  bool ever_any() const { return ever_any_; }

 private:
  mutable std::mutex mutex_;
  std::multiset<std::pair<std::string, uint64_t>> handles_;
  std::atomic<bool> ever_any_ = false;
};

}  // namespace primd::internal
