#include "server/engine/admission.h"

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::engine {

using errors::Error;
using errors::Reason;

absl::StatusOr<Admission::Reservation> Admission::Reserve(uint64_t bytes) {
  PRIMD_RETURN_IF_ERROR(Add({1, bytes}, bytes));
  return Reservation(this, Release{bytes});
}

absl::Status Admission::Grow(Reservation& reservation, uint64_t total_bytes) {
  uint64_t& held = reservation.get_deleter().bytes;
  PRIMD_RETURN_IF_ERROR(Add({0, total_bytes - held}, total_bytes));
  held = total_bytes;
  return absl::OkStatus();
}

// `total_bytes` is what the request will then hold.
absl::Status Admission::Add(Load more, uint64_t total_bytes) {
  if (total_bytes > limit_.bytes) {
    return Error(Reason::kLimitExceeded, "the request and its response need ", total_bytes,
                 " bytes; max_queued_bytes is ", limit_.bytes, ", and a retry will not help");
  }
  const std::scoped_lock lock(mutex_);
  if (more.requests > limit_.requests - load_.requests) {
    return Error(Reason::kQueueFull, "the queue is full: max_queued_requests is ", limit_.requests,
                 "; a retry may help");
  }
  if (more.bytes > limit_.bytes - load_.bytes) {
    return Error(Reason::kQueueFull, "the queue has no room for ", more.bytes,
                 " bytes: max_queued_bytes is ", limit_.bytes, "; a retry may help");
  }
  load_.requests += more.requests;
  load_.bytes += more.bytes;
  return absl::OkStatus();
}

void Admission::Release::operator()(Admission* admission) const {
  const std::scoped_lock lock(admission->mutex_);
  --admission->load_.requests;
  admission->load_.bytes -= bytes;
}

Load Admission::load() const {
  const std::scoped_lock lock(mutex_);
  return load_;
}

}  // namespace primd::engine
