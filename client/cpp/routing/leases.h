#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "client/cpp/transport/saved_arrays.h"
#include "client/cpp/types/lease.h"
#include "primd/v1/arrays.pb.h"

namespace primd::internal {

class Router;

// A number by which to hold an array; see GetArrayRequest.
uint64_t NewHold();

// Renews the leases that are held, and releases arrays as they are let go.
// Thread-safe. Leases may outlive Close, and then do nothing.
class LeaseKeeper : public std::enable_shared_from_this<LeaseKeeper> {
 public:
  using Seconds = std::chrono::duration<double>;

  // Both must last until Close, and until the calls that that starts have ended.
  LeaseKeeper(Router& router, SavedArrays& saved) : router_(router), saved_(saved) {}

  // `length` is that of the array's lease, and `release` what to release in the end: the
  // array's id if this client made it, and else a hold on it.
  std::shared_ptr<Lease> Hold(ArrayHandle handle, Seconds length, uint64_t release,
                              bool saved = false);
  // Lets go of every array, and stops.
  void Close();

 private:
  class KeptLease;
  struct Holding {
    Seconds length;
    absl::InlinedVector<uint64_t, 1> releases;
    SavedArrays::Entry saved{};
  };
  struct Renewal {
    v1::RenewArraysRequest request;
    std::vector<const Lease*> leases;  // One for each handle. They may be gone by now.
  };

  void RenewWithin(Seconds length);  // Under the mutex.
  void LetGo(const Lease& lease);
  void Release(const Lease& lease, const Holding& holding);
  void KeepRenewing();
  void Start(const std::shared_ptr<const Renewal>& renewal);
  void Forget(const Renewal& renewal, const v1::RenewArraysResponse& answer);

  Router& router_;
  SavedArrays& saved_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<const Lease*, Holding> held_;
  std::chrono::steady_clock::time_point next_renewal_ =
      std::chrono::steady_clock::time_point::max();
  bool closed_ = false;
  std::thread renewer_;  // Started by the first lease.
};

}  // namespace primd::internal
