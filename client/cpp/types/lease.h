#pragma once

#include <chrono>
#include <utility>

#include "primd/array.h"

namespace primd::internal {

// A client's hold on one array, which its Array objects share. A LeaseKeeper makes it.
class Lease {
 public:
  explicit Lease(ArrayHandle handle) : handle_(std::move(handle)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  virtual ~Lease() = default;  // Lets go of the array, and never blocks.

  const ArrayHandle& handle() const { return handle_; }
  // For when the array has got a name, and a lease of this length, and may be `saved`. It will not
  // be deleted when it is let go; the `hold` will be released instead.
  virtual void Disown(std::chrono::duration<double> length, uint64_t hold, bool saved) const = 0;

 private:
  const ArrayHandle handle_;
};

}  // namespace primd::internal
