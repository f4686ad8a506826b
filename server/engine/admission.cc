#include "server/engine/admission.h"

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::engine {
namespace {

using errors::Error;
using errors::Reason;

bool AddWithin(std::atomic<uint64_t>& sum, uint64_t more, uint64_t limit) {
  for (uint64_t seen = sum; more <= limit - seen;) {
    if (sum.compare_exchange_weak(seen, seen + more)) return true;
  }
  return false;
}

}  // namespace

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
  if (!AddWithin(requests_, more.requests, limit_.requests)) {
    return Error(Reason::kQueueFull, "the queue is full: max_queued_requests is ", limit_.requests,
                 "; a retry may help");
  }
  if (AddWithin(bytes_, more.bytes, limit_.bytes)) return absl::OkStatus();
  requests_ -= more.requests;
  return Error(Reason::kQueueFull, "the queue has no room for ", more.bytes,
               " bytes: max_queued_bytes is ", limit_.bytes, "; a retry may help");
}

void Admission::Release::operator()(Admission* admission) const {
  admission->bytes_ -= bytes;
  --admission->requests_;
}

}  // namespace primd::engine
