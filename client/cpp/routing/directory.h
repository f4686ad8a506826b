#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/cpp/routing/route.h"

namespace primd::internal {

// Finds names among the replicas, and places new ones. It asks them each time, since they share
// nothing and come and go. Thread-safe; all blocks.
//
// One rule keeps a name on one replica. What an answering replica holds can be used and changed.
// Whatever else needs to know that no replica holds something fails while any is silent.
class Directory {
 public:
  Directory(std::shared_ptr<const Dialer> dialer, Router& router)
      : dialer_(std::move(dialer)), router_(router) {}

  // One or more arrays. Each is then held by `hold`, unless that is 0.
  absl::StatusOr<std::vector<v1::ArrayInfo>> FindAll(const std::string& name, uint64_t hold,
                                                     const CallSettings& settings);
  // An error if there are several.
  absl::StatusOr<v1::ArrayInfo> Find(const std::string& name, uint64_t hold,
                                     const CallSettings& settings);
  absl::StatusOr<v1::ArrayInfo> Find(const ArrayHandle& handle, uint64_t hold,
                                     const CallSettings& settings);
  struct Listing {
    std::vector<v1::ArrayInfo> arrays;
    absl::Status silence;
  };
  absl::StatusOr<Listing> List(const std::string& prefix, const CallSettings& settings);
  // Asks each about itself, all at once, and with little patience.
  std::vector<absl::StatusOr<v1::GetInfoResponse>> Greet(const std::vector<std::string>& endpoints,
                                                         const CallSettings& settings);

  // The replicas that answer, and are not stopping.
  absl::StatusOr<std::vector<v1::GetInfoResponse>> Servers(const CallSettings& settings);
  // The one that advertises this address.
  absl::StatusOr<v1::GetInfoResponse> ServerAt(const std::string& address,
                                               const CallSettings& settings);

  struct Place {
    Route route;
    std::string address{};  // Empty unless other names of the group are there already.
  };
  // Where an array that is to have this name belongs.
  absl::StatusOr<Place> PlaceFor(const std::string& name, const CallSettings& settings);

  // The replicas that a new region may go to: the one that has the others, or else any.
  absl::StatusOr<std::vector<Route>> PlacesToShare(const CallSettings& settings);

 private:
  struct Poll {
    // An error that names the silent replicas, if there are any.
    absl::Status CheckAllAnswered(const std::string& they_may_hold) const;

    std::vector<std::string> addresses;  // As advertised. One empty one stands for the only server.
    std::set<std::string> stopping{};
    std::vector<std::string> silent{};
    std::vector<v1::GetInfoResponse> servers{};  // Empty for the only server.
  };

  absl::StatusOr<Poll> PollReplicas(const CallSettings& settings);
  // The same for a question about names, which cannot be asked through a balancer.
  absl::StatusOr<Poll> PollForNames(const CallSettings& settings);
  absl::Status CheckFrontIsOneServer(const CallSettings& settings);
  // Asks again for as long as a replica that is needed may be restarting.
  template <typename Question>
  auto Patiently(const CallSettings& settings, Question ask) -> decltype(ask());
  absl::StatusOr<std::vector<v1::ArrayInfo>> FindAllNow(const std::string& name, uint64_t hold,
                                                        const CallSettings& settings);
  absl::StatusOr<Place> PlaceNow(const std::string& name, const CallSettings& settings);
  Route RouteTo(const std::string& address);
  // Gives nothing, and notes that in the poll, if the replica has fallen silent since.
  template <typename Request>
  absl::StatusOr<std::optional<ResponseTo<Request>>> Ask(Poll& poll, const std::string& address,
                                                         const Request& request,
                                                         const CallSettings& settings);
  // Passes on the arrays of one replica for as long as `take` returns true.
  absl::Status Browse(Poll& poll, const std::string& address, const std::string& prefix,
                      const CallSettings& settings,
                      const std::function<bool(const v1::ArrayInfo&)>& take);

  const std::shared_ptr<const Dialer> dialer_;
  Router& router_;
  std::atomic<bool> front_is_one_server_ = false;  // As far as some calls have shown.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Connections>> answered_;  // Last time, by endpoint.
};

}  // namespace primd::internal
