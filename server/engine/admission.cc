#include "server/engine/admission.h"

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::engine {

using errors::Reason;

Admission::Admission(Load limit, std::optional<uint64_t> tenant_bytes)
    : requests_({"max_queued_requests", "queued requests", limit.requests, Reason::kQueueFull}),
      bytes_({"max_queued_bytes", "queued bytes", limit.bytes, Reason::kQueueFull, tenant_bytes,
              "max_tenant_queued_bytes"}) {}

absl::StatusOr<Admission::Reservation> Admission::Reserve(const tenants::Tenant& tenant,
                                                          Load load) {
  Reservation reservation;
  PRIMD_ASSIGN_OR_RETURN(reservation.bytes, bytes_.Take(tenant, load.bytes));
  PRIMD_ASSIGN_OR_RETURN(reservation.places, requests_.Take(tenant, load.requests));
  return reservation;
}

}  // namespace primd::engine
