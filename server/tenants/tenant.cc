#include "server/tenants/tenant.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "server/errors/error.h"

namespace primd::tenants {
namespace {

using errors::Error;
using errors::Reason;

constexpr size_t kMaxNameBytes = 255;

}  // namespace

const Tenant& Tenant::Default() {
  static const Tenant tenant("default", 0);
  return tenant;
}

absl::Status CheckTenantName(const std::string& name) {
  if (!name.empty() && name.size() <= kMaxNameBytes && Printable(name) == name)
    return absl::OkStatus();
  return Error(Reason::kUnauthenticated, "a tenant's name must have 1 to ", kMaxNameBytes,
               " bytes of UTF-8, and no control characters");
}

absl::StatusOr<const Tenant*> Roster::Enrol(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = tenants_.find(name); known != tenants_.end()) return &known->second;
  PRIMD_RETURN_IF_ERROR(CheckTenantName(name));
  if (tenants_.size() == kMaxTenants) {
    return Error(Reason::kUnauthenticated, "the server has met ", kMaxTenants,
                 " tenants since it started, and takes no more");
  }
  Tenant& tenant = tenants_.try_emplace(name, name, tenants_.size() + 1).first->second;
  tenant.has_neighbours = several_;
  return &tenant;
}

bool Roster::SetSeveral(bool several) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, tenant] : tenants_) tenant.has_neighbours = several;
  return std::exchange(several_, several);
}

std::vector<const Tenant*> Roster::All() const {
  const std::scoped_lock lock(mutex_);
  if (tenants_.empty()) return {&Tenant::Default()};
  std::vector<const Tenant*> all;
  all.reserve(tenants_.size());
  for (const auto& [name, tenant] : tenants_) all.push_back(&tenant);
  return all;
}

}  // namespace primd::tenants
