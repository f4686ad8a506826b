#include "client/cpp/routing/directory.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cpp/routing/placement.h"
#include "client/cpp/transport/retries.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {
namespace {

constexpr std::chrono::seconds kPollTimeout(2);
// A question that takes so long to fail has met a frozen server.
constexpr std::chrono::seconds kFrozenTime(10);
// So many connections must reach one server for the front to count as no balancer.
constexpr int kProbes = kTransferConnections;

CallSettings Briefly(CallSettings settings) {
  settings.deadline = std::min(settings.deadline, std::chrono::system_clock::now() + kPollTimeout);
  return settings;
}

bool IsSilence(const absl::Status& status) {
  return IsAbsent(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace

absl::Status Directory::Poll::CheckAllAnswered(const std::string& they_may_hold) const {
  if (silent.empty()) return absl::OkStatus();
  return Refusal(absl::StatusCode::kUnavailable, "REPLICA_SILENT",
                 absl::StrCat("the replica at ", Printable(absl::StrJoin(silent, " and at ")),
                              " does not answer, and may hold ", they_may_hold,
                              "; try again when it is back or, if it is gone for good, take it out "
                              "of the address"));
}

std::vector<absl::StatusOr<v1::GetInfoResponse>> Directory::Greet(
    const std::vector<std::string>& endpoints, const CallSettings& settings) {
  CallSettings brief = Briefly(settings);
  brief.once = true;
  std::unique_lock lock(mutex_);
  auto asked = answered_;
  lock.unlock();
  std::vector<absl::StatusOr<v1::GetInfoResponse>> answers(endpoints.size());
  for (size_t i = 0; i < endpoints.size(); ++i) {
    std::shared_ptr<Connections>& connection = asked[endpoints[i]];
    if (connection == nullptr)
      connection = std::make_shared<Connections>(dialer_, Destination::Replica(endpoints[i]), 1);
    connection->Start(
        std::make_shared<v1::GetInfoRequest>(), brief,
        [&, i](absl::StatusOr<v1::GetInfoResponse> info) { answers[i] = std::move(info); });
  }
  CallSettings patient;  // Their own deadline and stop end them, and they write to `answers`.
  patient.on_wait = settings.on_wait;
  for (const std::string& endpoint : endpoints)
    asked[endpoint]->AwaitStarted(patient).IgnoreError();

  // One that failed would wait before it dialled again, and so miss a replica that is back.
  decltype(answered_) answered;
  for (size_t i = 0; i < endpoints.size(); ++i) {
    if (answers[i].ok()) answered[endpoints[i]] = asked[endpoints[i]];
  }
  lock.lock();
  answered_.swap(answered);
  lock.unlock();
  return answers;
}

absl::StatusOr<Directory::Poll> Directory::PollReplicas(const CallSettings& settings) {
  PRIMD_RETURN_IF_ERROR(CheckNotForked());
  router_.Resolve();  // Another client may know of a replica that has just been added.
  const std::vector<std::string> endpoints = router_.replica_endpoints();
  Poll poll{.addresses = {}, .silent = router_.Unresolved()};
  if (endpoints.empty()) return Poll{.addresses = {""}, .silent = poll.silent};

  const auto answers = Greet(endpoints, settings);
  PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  for (size_t i = 0; i < endpoints.size(); ++i) {
    if (IsSilence(answers[i].status())) {
      poll.silent.push_back(endpoints[i]);
      continue;
    }
    PRIMD_RETURN_IF_ERROR(answers[i].status());
    const std::string& address = answers[i]->address();
    router_.Vouch(address);
    router_.NoteFacts(*answers[i]);
    if (std::ranges::count(poll.addresses, address) != 0) continue;
    poll.addresses.push_back(address);
    poll.servers.push_back(*answers[i]);
    if (answers[i]->stopping()) poll.stopping.insert(address);
  }
  if (poll.addresses.empty()) return answers.back().status();
  std::ranges::sort(poll.addresses);

  // A silent replica may come back to the front. Or it is a dead address of a lone server, whose
  // advertised one may be out of reach.
  const auto is_in_reach = [&](const std::string& address) {
    if (router_.follows(address) || !router_.CheckMayDial(address).ok()) return false;
    const auto answer = Greet({address}, settings)[0];
    return answer.ok() && answer->address() == address;
  };
  if (poll.addresses.size() > 1 || (!poll.silent.empty() && is_in_reach(poll.addresses[0]))) {
    for (const std::string& address : poll.addresses)
      PRIMD_RETURN_IF_ERROR(router_.Follow(address));
  }
  return poll;
}

absl::StatusOr<Directory::Poll> Directory::PollForNames(const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Poll poll, PollReplicas(settings));
  if (poll.addresses[0].empty() && (!front_is_one_server_ || router_.expected_replicas() > 1))
    PRIMD_RETURN_IF_ERROR(CheckFrontIsOneServer(settings));
  // DNS drops a pod while it is replaced.
  if (const uint32_t expected = router_.expected_replicas();
      poll.addresses.size() + poll.silent.size() < expected) {
    poll.silent.push_back(absl::StrCat("an address that DNS lacks (--replicas is ", expected, ")"));
  }
  return poll;
}

absl::Status Directory::CheckFrontIsOneServer(const CallSettings& settings) {
  std::set<std::string> reached;
  for (int i = 0; i < kProbes && reached.size() <= 1 && router_.only_server().empty(); ++i) {
    const v1::GetInfoRequest probe;
    PRIMD_ASSIGN_OR_RETURN(const auto info,
                           Route::For(router_, {}).Call(probe, settings, &Link::transfers));
    reached.insert(info.address());
    router_.NoteAnswerFrom(info);
  }
  front_is_one_server_ = reached.size() <= 1;
  if (front_is_one_server_) return absl::OkStatus();
  return Refusal(absl::StatusCode::kFailedPrecondition, "OTHER_REPLICA",
                 absl::StrCat("the address leads to several replicas, such as ",
                              Printable(absl::StrJoin(reached, " and ")),
                              "; to use names, list all the replicas in it instead"));
}

absl::StatusOr<std::vector<v1::GetInfoResponse>> Directory::Servers(const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Poll poll, PollReplicas(settings));
  if (poll.servers.empty()) {
    PRIMD_ASSIGN_OR_RETURN(poll.servers.emplace_back(),
                           Route::Home(router_).Call(v1::GetInfoRequest(), settings));
  }
  std::erase_if(poll.servers, [](const v1::GetInfoResponse& server) { return server.stopping(); });
  return std::move(poll.servers);
}

absl::StatusOr<v1::GetInfoResponse> Directory::ServerAt(const std::string& address,
                                                        const CallSettings& settings) {
  PRIMD_RETURN_IF_ERROR(CheckNotForked());
  auto server = Route::To(router_, address).Call(v1::GetInfoRequest(), settings);
  if (!server.ok() || server->address() == address) return server;
  PRIMD_RETURN_IF_ERROR(router_.Follow(address));
  return Route::To(router_, address).Call(v1::GetInfoRequest(), settings);
}

Route Directory::RouteTo(const std::string& address) {
  return address.empty() ? Route::Home(router_) : Route::To(router_, address);
}

absl::StatusOr<std::vector<Route>> Directory::PlacesToShare(const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const Poll poll, PollReplicas(settings));
  const std::string sharer = router_.sharer();
  std::vector<Route> routes;
  for (const std::string& address : poll.addresses) {
    if (address.empty() || address == sharer) return std::vector{Route::To(router_, sharer)};
    routes.push_back(Route::To(router_, address));
  }
  return routes;
}

template <typename Request>
absl::StatusOr<std::optional<ResponseTo<Request>>> Directory::Ask(Poll& poll,
                                                                  const std::string& address,
                                                                  const Request& request,
                                                                  const CallSettings& settings) {
  if (address.empty()) return RouteTo(address).Call(request, settings);
  absl::StatusOr<ResponseTo<Request>> answer = RouteTo(address).Call(request, Briefly(settings));
  if (!IsSilence(answer.status())) return answer;
  PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  poll.silent.push_back(address);
  return std::nullopt;
}

template <typename Question>
auto Directory::Patiently(const CallSettings& settings, Question ask) -> decltype(ask()) {
  using Clock = Retries::Time::clock;
  const bool has_deadline = settings.deadline != Retries::Time::max();
  for (Retries retries = dialer_->NewRetries();;) {
    const Retries::Time asked = Clock::now();
    auto answer = ask();
    // Without a deadline it waits only for a replica that refuses, and only if it has a reason to.
    const bool waits = has_deadline ? router_.may_save() : dialer_->saved().ever_any();
    const bool met_silence = Clock::now() - asked >= (has_deadline ? kFrozenTime : kPollTimeout);
    if (!IsAbsent(answer.status()) || !waits || met_silence || !dialer_->retrying()) return answer;
    const std::optional<Retries::Time> when = retries.WhileAway(settings.deadline);
    if (!when) return answer;
    PRIMD_RETURN_IF_ERROR(dialer_->SleepUntil(*when, settings));
  }
}

absl::StatusOr<std::vector<v1::ArrayInfo>> Directory::FindAll(const std::string& name,
                                                              uint64_t hold,
                                                              const CallSettings& settings) {
  return Patiently(settings, [&] { return FindAllNow(name, hold, settings); });
}

absl::StatusOr<Directory::Place> Directory::PlaceFor(const std::string& name,
                                                     const CallSettings& settings) {
  return Patiently(settings, [&] { return PlaceNow(name, settings); });
}

absl::StatusOr<std::vector<v1::ArrayInfo>> Directory::FindAllNow(const std::string& name,
                                                                 uint64_t hold,
                                                                 const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Poll poll, PollForNames(settings));
  v1::GetArrayRequest request;
  request.mutable_array()->set_name(name);
  request.set_hold(hold);
  std::vector<v1::ArrayInfo> found;
  absl::Status unknown;
  for (const std::string& address : poll.addresses) {
    const auto answer = Ask(poll, address, request, settings);
    if (absl::IsNotFound(answer.status())) {
      if (ReasonOf(unknown) != "LOST_ARRAY") unknown = answer.status();
      continue;
    }
    PRIMD_ASSIGN_OR_RETURN(const auto response, answer);
    if (response) found.push_back(response->array());
  }
  if (!found.empty()) return found;
  PRIMD_RETURN_IF_ERROR(poll.CheckAllAnswered(Quoted(name)));
  return unknown;
}

absl::StatusOr<v1::ArrayInfo> Directory::Find(const std::string& name, uint64_t hold,
                                              const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto found, FindAll(name, hold, settings));
  if (found.size() == 1) return found[0];
  return Refusal(
      absl::StatusCode::kFailedPrecondition, "NAME_CONFLICT",
      absl::StrCat("both ", Printable(found[0].handle().address()), " and ",
                   Printable(found[1].handle().address()), " have an array called ", Quoted(name),
                   "; connect to one of them alone to read or delete its array, or "
                   "delete the name to be rid of both"));
}

absl::StatusOr<v1::ArrayInfo> Directory::Find(const ArrayHandle& handle, uint64_t hold,
                                              const CallSettings& settings) {
  PRIMD_RETURN_IF_ERROR(CheckNotForked());
  PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  v1::GetArrayRequest request;
  request.set_hold(hold);
  SetHandle(handle, *request.mutable_array()->mutable_handle());
  const auto ask = [&] { return Route::To(router_, handle.address).Call(request, settings); };
  PRIMD_ASSIGN_OR_RETURN(const auto response, Patiently(settings, ask));
  return response.array();
}

absl::Status Directory::Browse(Poll& poll, const std::string& address, const std::string& prefix,
                               const CallSettings& settings,
                               const std::function<bool(const v1::ArrayInfo&)>& take) {
  v1::ListArraysRequest request;
  request.set_name_prefix(prefix);
  do {
    PRIMD_ASSIGN_OR_RETURN(const auto page, Ask(poll, address, request, settings));
    if (!page || !std::ranges::all_of(page->arrays(), take)) break;
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::StatusOr<Directory::Listing> Directory::List(const std::string& prefix,
                                                   const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Poll poll, Patiently(settings, [&] { return PollForNames(settings); }));
  std::vector<v1::ArrayInfo> arrays;
  for (const std::string& address : poll.addresses) {
    PRIMD_RETURN_IF_ERROR(Browse(poll, address, prefix, settings, [&](const v1::ArrayInfo& array) {
      arrays.push_back(array);
      return true;
    }));
  }
  return Listing{std::move(arrays), poll.CheckAllAnswered("arrays")};
}

absl::StatusOr<Directory::Place> Directory::PlaceNow(const std::string& name,
                                                     const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Poll poll, PollForNames(settings));
  if (poll.addresses.size() == 1 && poll.silent.empty()) return Place{RouteTo(poll.addresses[0])};

  const std::string group = GroupOf(name);
  std::vector<std::string> ranked = Ranked(group, poll.addresses);
  std::vector<std::string> holders;
  for (const std::string& address : ranked) {
    PRIMD_RETURN_IF_ERROR(Browse(poll, address, group, settings, [&](const v1::ArrayInfo& array) {
      if (array.name().empty() || GroupOf(array.name()) != group) return true;
      holders.push_back(address);
      return false;
    }));
  }
  if (holders.size() > 1) {  // A group that has been split still has each name only once.
    const absl::StatusOr<v1::ArrayInfo> named = Find(name, /*hold=*/0, settings);
    if (named.ok()) holders = {named->handle().address()};
    if (!absl::IsNotFound(named.status())) PRIMD_RETURN_IF_ERROR(named.status());
  }
  if (!holders.empty()) return Place{RouteTo(holders[0]), holders[0]};

  PRIMD_RETURN_IF_ERROR(poll.CheckAllAnswered("the group " + Quoted(group)));
  std::ranges::stable_partition(
      ranked, [&](const std::string& address) { return !poll.stopping.contains(address); });
  return Place{RouteTo(ranked[0])};
}

}  // namespace primd::internal
