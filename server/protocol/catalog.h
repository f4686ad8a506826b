// The RPCs that touch no device, and so go through no engine. tables.h has one more.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "primd/v1/service.pb.h"
#include "server/protocol/backend.h"
#include "server/protocol/tables.h"

namespace primd::protocol {

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::GetInfoRequest& request, v1::GetInfoResponse& response);
absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::GetArrayRequest& request, v1::GetArrayResponse& response);
absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::ListArraysRequest& request, v1::ListArraysResponse& response);
absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::AcceptCheckpointRequest& request,
                    v1::AcceptCheckpointResponse& response);
absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::RenewArraysRequest& request, v1::RenewArraysResponse& response);
absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::ReleaseArraysRequest& request, v1::ReleaseArraysResponse& response);

// These return the name that they may have changed, or an empty one. The client must not hear of
// that until the Keeper has recorded it.
absl::StatusOr<std::string> ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                                       const v1::NameArrayRequest& request,
                                       v1::NameArrayResponse& response);
absl::StatusOr<std::string> ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                                       const v1::DeleteArrayRequest& request,
                                       v1::DeleteArrayResponse& response);

void IssueTicket(const Backend& backend, guard::Credentials credentials,
                 v1::GetTicketResponse& response);

}  // namespace primd::protocol
