#include "server/engine/admission.h"

#include "server/plan/error.h"

namespace primd::engine {

using plan::Error;
using plan::Reason;

absl::StatusOr<Admission::Reservation> Admission::Reserve(uint64_t bytes) {
  if (bytes > limit_.bytes) {
    return Error(Reason::kLimitExceeded, "the request and its response need ", bytes,
                 " bytes; max_queued_bytes is ", limit_.bytes, ", and a retry will not help");
  }
  const std::scoped_lock lock(mutex_);
  if (load_.requests == limit_.requests) {
    return Error(Reason::kQueueFull, "the queue is full: max_queued_requests is ", limit_.requests,
                 "; a retry may help");
  }
  if (bytes > limit_.bytes - load_.bytes) {
    return Error(Reason::kQueueFull, "the queue has no room for ", bytes,
                 " bytes: max_queued_bytes is ", limit_.bytes, "; a retry may help");
  }
  ++load_.requests;
  load_.bytes += bytes;
  return Reservation(this, Release{bytes});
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
