#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace primd::tenants {

// It bounds the tables that are kept by tenant, and the labels of metrics.
inline constexpr size_t kMaxTenants = 1024;

// Whose a request, an array or a region is.
struct Tenant {
  Tenant(std::string its_name, size_t its_index) : name(std::move(its_name)), index(its_index) {}

  // Every caller's, on a server that asks for no credentials.
  static const Tenant& Default();

  const std::string name;
  const size_t index;                        // At most kMaxTenants.
  std::atomic<bool> has_neighbours = false;  // Whether it must leave room for others.
};

absl::Status CheckTenantName(const std::string& name);

// The tenants that credentials have named. It forgets none, since their arrays may live on.
// Thread-safe.
class Roster {
 public:
  // The same tenant for the same name, valid for as long as the roster is.
  absl::StatusOr<const Tenant*> Enrol(const std::string& name);
  // Whether several can call. It holds for those that are enrolled later too. Returns what it was.
  bool SetSeveral(bool several);

  // The default tenant alone, if none is enrolled.
  std::vector<const Tenant*> All() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Tenant> tenants_;
  bool several_ = false;
};

}  // namespace primd::tenants
