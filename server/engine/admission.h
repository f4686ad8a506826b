#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "server/tenants/pool.h"

namespace primd::engine {

// A number of requests, and the host memory that they and their replies hold.
struct Load {
  uint64_t requests = 0;
  uint64_t bytes = 0;
};

// Bounds the load that has been accepted and not yet answered. Thread-safe.
class Admission {
 public:
  // Room for some requests of a tenant, returned when it is destroyed. It may not outlive the
  // Admission.
  struct Reservation {
    // Parts with the room for one request.
    Reservation Split(uint64_t its_bytes) { return {places.Split(1), bytes.Split(its_bytes)}; }
    void Join(Reservation other) {
      places.Join(std::move(other.places));
      bytes.Join(std::move(other.bytes));
    }

    tenants::Pool::Share places;
    tenants::Pool::Share bytes;
  };

  Admission(Load limit, std::optional<uint64_t> tenant_bytes);

  absl::StatusOr<Reservation> Reserve(const tenants::Tenant& tenant, Load load);

  const tenants::Pool& requests() const { return requests_; }
  const tenants::Pool& bytes() const { return bytes_; }
  Load load() const { return {requests_.used(), bytes_.used()}; }

 private:
  tenants::Pool requests_;
  tenants::Pool bytes_;
};

}  // namespace primd::engine
