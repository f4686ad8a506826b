// The client's blocking operations. client_arrays.cc and client_async.cc have the rest of it.

#include "primd/client.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/api/perform.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"
#include "client/cpp/routing/client_core.h"
#include "client/cpp/routing/room.h"
#include "client/cpp/types/fork.h"

namespace primd {
namespace {

using internal::CallSettings;
using internal::ClientCore;

ServerInfo ToServerInfo(const v1::GetInfoResponse& response) {
  ServerInfo info{.version = response.version(),
                  .commit = response.commit(),
                  .instance_id = response.instance_id(),
                  .devices = {},
                  .limits = {},
                  .shm_socket = response.shm_socket(),
                  .tenant = response.tenant(),
                  .address = response.address(),
                  .saves = response.saves(),
                  .stopping = response.stopping()};
  for (const auto& [name, member] : kLimitFields) {
    const auto* field = v1::Limits::descriptor()->FindFieldByName(name);
    info.limits.*member = v1::Limits::GetReflection()->GetUInt64(response.limits(), field);
  }
  for (const v1::Device& device : response.devices()) {
    info.devices.push_back({device.id(), device.name(), device.memory_bytes(), device.lanes(),
                            device.max_array_bytes(), device.array_bytes(), device.free_bytes(),
                            device.uuid(), response.address()});
  }
  return info;
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const std::string& address, const ClientOptions& options) {
  PRIMD_RETURN_IF_ERROR(internal::CheckNotForked());
  PRIMD_ASSIGN_OR_RETURN(
      internal::Target target,
      internal::Target::Parse(address, /*through_proxy=*/!options.proxy.empty()));
  if (options.connections < 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("connections is ", options.connections, "; it must be at least 1"));
  }
  const bool sensible = options.lease.count() > 0 && options.lease <= std::chrono::years(1);
  if (!sensible) {
    return absl::InvalidArgumentError(absl::StrCat("lease is ", options.lease.count(),
                                                   " s; it must be above 0, and at most a year"));
  }
  internal::WatchForFork();
  PRIMD_ASSIGN_OR_RETURN(auto dialer, internal::Dialer::Create(options, target));
  return Client(std::make_unique<ClientCore>(std::move(dialer), std::move(target), options));
}

Client::Client(std::unique_ptr<ClientCore> core) : core_(std::move(core)) {}
Client::Client(Client&& other) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  const Client old(std::exchange(core_, std::move(other.core_)));
  return *this;
}

Client::~Client() {
  if (internal::IsForked()) std::ignore = core_.release();
}

absl::Status Client::SetToken(const std::string& token) const {
  PRIMD_RETURN_IF_ERROR(internal::CheckNotForked());
  return core_->dialer().SetToken(token);
}

void Client::StopRetrying() const {
  if (!internal::IsForked()) core_->dialer().StopRetrying();
}

absl::StatusOr<ServerInfo> Client::GetInfo(const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const auto response, core_->GetInfo(CallSettings(call)));
  return ToServerInfo(response);
}

absl::StatusOr<std::vector<ReplicaInfo>> Client::GetReplicas(const CallOptions& call) const {
  PRIMD_RETURN_IF_ERROR(internal::CheckNotForked());
  const std::vector<std::string> endpoints = core_->router().replica_endpoints();
  std::vector<ReplicaInfo> replicas;
  for (const std::string& host : core_->router().Unresolved())
    replicas.push_back({host, absl::UnavailableError("its host has no address")});
  if (endpoints.empty()) {
    PRIMD_ASSIGN_OR_RETURN(const ServerInfo info, GetInfo(call));
    replicas.push_back({info.address, info});
    return replicas;
  }
  const auto answers = core_->directory().Greet(endpoints, CallSettings(call));
  if (std::ranges::none_of(answers, [](const auto& answer) { return answer.ok(); }))
    return answers.back().status();
  for (size_t i = 0; i < endpoints.size(); ++i) {
    replicas.push_back({endpoints[i], answers[i].ok()
                                          ? absl::StatusOr<ServerInfo>(ToServerInfo(*answers[i]))
                                          : answers[i].status()});
  }
  return replicas;
}

absl::StatusOr<std::vector<ServerInfo::Device>> Client::GetDevices(const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const auto servers, core_->directory().Servers(CallSettings(call)));
  std::vector<ServerInfo::Device> devices;
  for (const v1::GetInfoResponse& server : servers)
    std::ranges::move(ToServerInfo(server).devices, std::back_inserter(devices));
  return devices;
}

absl::StatusOr<ScanResult> Client::Scan(const Operand& input, const ScanOptions& options,
                                        const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), input, options);
}

absl::StatusOr<HistogramResult> Client::Histogram(const Operand& samples, const Bins& bins,
                                                  const HistogramOptions& options,
                                                  const CallOptions& call) const {
  return Histogram(Samples{samples}, Axes{bins}, options, call);
}

absl::StatusOr<HistogramResult> Client::Histogram(const Samples& samples, const Axes& axes,
                                                  const HistogramOptions& options,
                                                  const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), samples, axes, options);
}

absl::StatusOr<MemcpyResult> Client::Memcpy(const Operand& source, const CopySelection& selection,
                                            const MemcpyOptions& options,
                                            const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), source, selection, options);
}

absl::StatusOr<SelectResult> Client::Select(const SelectSource& source,
                                            const SelectOptions& options,
                                            const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), source, options);
}

absl::StatusOr<QuantileResult> Client::Quantile(const Operand& samples,
                                                const QuantileOptions& options,
                                                const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), samples, options);
}

absl::StatusOr<QuantileResult> Client::Quantile(const QuantileSearch& search,
                                                const CallOptions& call) const {
  return internal::Quantile(*core_, search, CallSettings(call));
}

absl::StatusOr<RunResult> Client::Execute(const Run& run, const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), run);
}

absl::StatusOr<Array> Client::CreateAccumulator(ElementType sample_type, const Bins& bins,
                                                const NewArray& where,
                                                const CallOptions& call) const {
  if (!bins.range && !bins.range_of && !bins.edges) {
    return absl::InvalidArgumentError(
        "without samples, an accumulator's bins need a range, a range_of or edges");
  }
  return CreateAccumulator(Samples{Operand(sample_type, std::span<const std::byte>())}, Axes{bins},
                           where, call);
}

absl::StatusOr<Array> Client::CreateAccumulator(const Samples& samples, const Axes& axes,
                                                const NewArray& where,
                                                const CallOptions& call) const {
  const CallSettings settings(call);
  return WhereThereIsRoom(*core_, where, /*least_bytes=*/0, settings, [&](const NewArray& place) {
    return internal::CreateAccumulator(*core_, samples, axes, place, settings);
  });
}

absl::StatusOr<Array> Client::CreateAccumulatorLike(const Array& model,
                                                    const CallOptions& call) const {
  return internal::CreateAccumulatorLike(*core_, model, CallSettings(call));
}

absl::StatusOr<FillResult> Client::Fill(const Array& accumulator, const Samples& samples,
                                        const FillOptions& options, const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), accumulator, samples, options);
}

absl::Status Client::Fill(const Array& accumulator, const Operand& samples,
                          const CallOptions& call) const {
  return Fill(accumulator, Samples{samples}, FillOptions(), call).status();
}

absl::StatusOr<FillResult> Client::Merge(const Array& accumulator, const Array& from,
                                         const FillOptions& options,
                                         const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), accumulator, from, options);
}

absl::StatusOr<FillResult> Client::Add(const Array& accumulator, const HistogramContents& contents,
                                       const FillOptions& options, const CallOptions& call) const {
  return internal::InOneRequest<v1::HistogramRequest>(*core_, CallSettings(call), accumulator,
                                                      contents, options);
}

absl::StatusOr<HistogramResult> Client::Snapshot(const Array& accumulator,
                                                 const HistogramOptions& options,
                                                 const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), accumulator, options);
}

}  // namespace primd
