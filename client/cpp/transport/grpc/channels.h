#pragma once

#include <grpcpp/version_info.h>

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/transport/target.h"
#include "primd/client.h"

// gRPC's headers are slow to compile.
namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace primd::internal {

// Who repeats a call that a closing connection turned away. Only gRPC knows that for certain, but
// if the GOAWAY comes with the server's first bytes, 1.83 tries that same connection for ever, and
// takes memory each time. So from there on Retries does it, by the error's message. That would not
// do for older versions, where a call that ran can fail with the same message.
inline constexpr bool kGrpcRepeatsUnseenCalls =
    GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 83;

// Makes gRPC's channels, with the client's TLS settings. Thread-safe.
class GrpcChannels {
 public:
  // It reads the PEM files.
  static absl::StatusOr<std::shared_ptr<const GrpcChannels>> Create(const ClientOptions& options,
                                                                    const Target& target);

  // One with a socket of its own, which connects at its first call.
  std::shared_ptr<grpc::Channel> Open(const Destination& destination) const;

 private:
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::string proxy_;
  std::string server_name_;   // The user's choice, if any.
  std::string replica_name_;  // Never a name from a handle, or that could send the token anywhere.
};

}  // namespace primd::internal
