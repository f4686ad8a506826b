#include "client/cpp/routing/leases.h"

#include <algorithm>
#include <vector>

#include "absl/random/random.h"
#include "base/contract.h"
#include "client/cpp/routing/route.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRenewalsPerLease = 3;                     // So that one may be lost.
constexpr int kHandlesPerRenewal = 32;                   // They fit the smallest message limit.
constexpr std::chrono::milliseconds kShortestPause(50);  // However short a lease is.

Clock::time_point RenewalAfter(LeaseKeeper::Seconds length) {
  return Clock::now() + std::chrono::ceil<Clock::duration>(length / kRenewalsPerLease);
}

}  // namespace

uint64_t NewHold() {
  thread_local absl::BitGen random;
  return absl::Uniform<uint64_t>(random) | kLeastHold;
}

class LeaseKeeper::KeptLease final : public Lease {
 public:
  KeptLease(std::shared_ptr<LeaseKeeper> keeper, ArrayHandle handle)
      : Lease(std::move(handle)), keeper_(std::move(keeper)) {}
  ~KeptLease() override {
    if (!IsForked()) keeper_->LetGo(*this);
  }

  void Disown(Seconds length, uint64_t hold, bool saved) const override {
    const std::scoped_lock lock(keeper_->mutex_);
    const auto found = keeper_->held_.find(this);
    if (found == keeper_->held_.end()) return;
    Holding& holding = found->second;
    holding.length = length;
    if (saved) holding.saved = keeper_->saved_.Add(handle());
    if (holding.releases[0] == handle().id) holding.releases.clear();
    holding.releases.push_back(hold);
    keeper_->RenewWithin(length);
  }

 private:
  const std::shared_ptr<LeaseKeeper> keeper_;
};

std::shared_ptr<Lease> LeaseKeeper::Hold(ArrayHandle handle, Seconds length, uint64_t release,
                                         bool saved) {
  auto lease = std::make_shared<KeptLease>(shared_from_this(), std::move(handle));
  const std::scoped_lock lock(mutex_);
  held_[lease.get()] = {length, {release}, saved ? saved_.Add(lease->handle()) : nullptr};
  RenewWithin(length);
  return lease;
}

void LeaseKeeper::RenewWithin(Seconds length) {
  if (!renewer_.joinable()) renewer_ = std::thread([this] { KeepRenewing(); });
  if (const Clock::time_point due = RenewalAfter(length); due < next_renewal_) {
    next_renewal_ = due;
    wake_.notify_one();
  }
}

void LeaseKeeper::LetGo(const Lease& lease) {
  const std::scoped_lock lock(mutex_);
  if (const auto holding = held_.extract(&lease)) Release(lease, holding.mapped());
}

void LeaseKeeper::Release(const Lease& lease, const Holding& holding) {
  for (const uint64_t id : holding.releases) router_.releases().Add(lease.handle(), id);
}

void LeaseKeeper::KeepRenewing() {
  std::unique_lock lock(mutex_);
  while (!closed_) {
    if (Clock::now() < next_renewal_) {
      wake_.wait_until(lock, std::min(next_renewal_, Clock::now() + std::chrono::hours(1)));
      continue;
    }
    next_renewal_ = Clock::time_point::max();
    std::map<std::string, std::shared_ptr<Renewal>> by_replica;
    std::vector<std::shared_ptr<Renewal>> renewals;
    for (const auto& [lease, holding] : held_) {
      auto& renewal = by_replica[lease->handle().address];
      if (renewal == nullptr || renewal->request.handles_size() == kHandlesPerRenewal)
        renewal = renewals.emplace_back(std::make_shared<Renewal>());
      SetHandle(lease->handle(), *renewal->request.add_handles());
      renewal->leases.push_back(lease);
      next_renewal_ = std::min(next_renewal_, RenewalAfter(holding.length));
    }
    for (const auto& renewal : renewals) Start(renewal);
    next_renewal_ = std::max(next_renewal_, Clock::now() + kShortestPause);
  }
}

void LeaseKeeper::Start(const std::shared_ptr<const Renewal>& renewal) {
  const std::string& address = renewal->request.handles(0).address();
  const Route route = Route::To(router_, address);
  const auto go_on = [this, renewal, &address, direct = route.IsDirect()](
                         const absl::StatusOr<v1::RenewArraysResponse>& answer) {
    if (!answer.ok()) return;
    if (answer->address() == address) {
      Forget(*renewal, *answer);
    } else if (!direct && router_.Follow(address).ok()) {  // The front led to another replica.
      Start(renewal);
    }
  };
  route.Start(&Link::renewals,
              std::shared_ptr<const v1::RenewArraysRequest>(renewal, &renewal->request),
              InBackground(), go_on);
}

// An array that is gone costs nothing from now on, and shows as such in the next call that uses it.
void LeaseKeeper::Forget(const Renewal& renewal, const v1::RenewArraysResponse& answer) {
  const std::scoped_lock lock(mutex_);
  for (const uint32_t index : answer.missing()) {
    const auto held =
        index < renewal.leases.size() ? held_.find(renewal.leases[index]) : held_.end();
    if (held == held_.end()) continue;
    const ArrayHandle& handle = held->first->handle();  // It may be another's, at the same place.
    const v1::ArrayHandle& missing = renewal.request.handles(static_cast<int>(index));
    if (handle.id == missing.id() && handle.instance_id == missing.instance_id()) held_.erase(held);
  }
}

void LeaseKeeper::Close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (const auto& [lease, holding] : std::exchange(held_, {})) Release(*lease, holding);
  }
  wake_.notify_one();
  if (renewer_.joinable()) renewer_.join();
}

}  // namespace primd::internal
