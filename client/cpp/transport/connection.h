#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "client/cpp/transport/dialer.h"

namespace primd::internal {

// A connection to a destination, behind which there may be several servers. Thread-safe.
class Connection {
 public:
  Connection(std::shared_ptr<const Dialer> dialer, Destination destination)
      : dialer_(std::move(dialer)), destination_(std::move(destination)) {}

  const Dialer& dialer() const { return *dialer_; }
  std::shared_ptr<Transport> transport();
  bool balances() const;
  bool AwaitsRestart(const absl::Status& failure, const google::protobuf::Message& request) const;
  // Has later calls dial anew, unless that has happened since `transport` was given out. The old
  // connection would lead to the same server for as long as that drains.
  void Abandon(const std::shared_ptr<Transport>& transport);
  // For later calls.
  void Redirect(const Destination& destination);

 private:
  const std::shared_ptr<const Dialer> dialer_;
  mutable std::mutex mutex_;
  Destination destination_;
  std::shared_ptr<Transport> transport_;
  std::shared_ptr<Transport> abandoned_;  // Old gRPC cannot destroy its last channel in a callback.
};

}  // namespace primd::internal
