#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/transport/grpc/channels.h"
#include "client/cpp/transport/retries.h"
#include "client/cpp/transport/saved_arrays.h"
#include "client/cpp/transport/target.h"
#include "client/cpp/transport/transport.h"
#include "client/cpp/types/call_settings.h"
#include "primd/client.h"

namespace primd::internal {

// How a client reaches servers, and who it says it is. Thread-safe.
class Dialer {
 public:
  static absl::StatusOr<std::shared_ptr<Dialer>> Create(const ClientOptions& options,
                                                        const Target& target);

  // A connection of its own, which opens at its first call.
  std::shared_ptr<Transport> Dial(const Destination& destination) const;

  // Must precede Dial. An error if the token would go in the clear to an address that is not
  // `trusted` with it. Once such an address has been allowed, SetToken gives that error instead.
  absl::Status Allow(const std::string& address, bool trusted);

  absl::Status SetToken(const std::string& token);
  std::string token() const;
  uint64_t token_changes() const { return token_changes_; }

  // Whether the local path may be tried, and the socket that the user has chosen for it, if any.
  bool local() const { return local_; }
  const std::string& shm_socket() const { return shm_socket_; }

  SavedArrays& saved() const { return saved_; }
  // Whether a request that has failed so should wait for its server to come back: if it uses an
  // array that will too, or if the client holds one and the server is its only one.
  bool AwaitsRestart(const absl::Status& failure, const google::protobuf::Message& request,
                     bool is_only_server) const;
  // A pause between attempts, on the caller's thread. An error if the call is no longer wanted.
  absl::Status SleepUntil(Retries::Time end, const CallSettings& settings) const;

  Retries NewRetries() const { return Retries(retries_); }
  void StopRetrying() { last_attempts_.request_stop(); }
  // Requested by StopRetrying.
  std::stop_token last_attempts() const { return last_attempts_.get_token(); }
  bool retrying() const { return !last_attempts_.stop_requested(); }

 private:
  std::shared_ptr<const GrpcChannels> channels_;
  std::string id_;  // By which servers know its connections as one client's.
  bool may_send_anywhere_ = false;
  bool local_ = false;
  std::string shm_socket_;
  int retries_ = 0;
  mutable SavedArrays saved_;
  std::stop_source last_attempts_;
  std::atomic<uint64_t> token_changes_ = 0;
  mutable std::mutex mutex_;
  std::string token_;
  std::string untrusted_;  // An address that has been allowed.
};

}  // namespace primd::internal
