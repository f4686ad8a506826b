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

// These set the name that the answer speaks of, if any. The client must not hear the answer, even
// an error, until the Keeper has recorded that name.
absl::Status ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                        const v1::NameArrayRequest& request, v1::NameArrayResponse& response,
                        std::string& name);
absl::Status ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                        const v1::DeleteArrayRequest& request, v1::DeleteArrayResponse& response,
                        std::string& name);

void IssueTicket(const Backend& backend, guard::Credentials credentials,
                 v1::GetTicketResponse& response);

}  // namespace primd::protocol
