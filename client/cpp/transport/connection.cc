#include "client/cpp/transport/connection.h"

namespace primd::internal {

std::shared_ptr<Transport> Connection::transport() {
  const std::scoped_lock lock(mutex_);
  if (transport_ == nullptr) transport_ = dialer_->Dial(destination_);
  return transport_;
}

bool Connection::balances() const {
  const std::scoped_lock lock(mutex_);
  return destination_.kind == Destination::Kind::kBalanced;
}

bool Connection::AwaitsRestart(const absl::Status& failure,
                               const google::protobuf::Message& request) const {
  const std::scoped_lock lock(mutex_);
  return dialer_->AwaitsRestart(failure, request, destination_.kind == Destination::Kind::kAsGiven);
}

void Connection::Abandon(const std::shared_ptr<Transport>& transport) {
  if (balances()) return;  // Its health checks see to that.
  const std::scoped_lock lock(mutex_);
  if (transport_ == transport) abandoned_ = std::exchange(transport_, nullptr);
}

void Connection::Redirect(const Destination& destination) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(destination_, destination) != destination)
    abandoned_ = std::exchange(transport_, nullptr);
}

}  // namespace primd::internal
