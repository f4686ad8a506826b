// A transport carries messages between the client and a destination. The layers above it do the
// rest: they tag and pack the calls of a stream, send again what failed, and choose among replicas.
//
// To write a transport:
//
//   1. Make a folder beside grpc/, and list its files in CMakeLists.txt.
//   2. Implement Transport and Transport::Stream there. If the daemon's half carries only streams,
//      hold a gRPC transport too, and hand Call and RunAt on to that.
//   3. Have Dialer::Dial return it for the destinations that it serves, which target.h describes.
//      Dial neither blocks nor fails: a transport connects at its first use, and fails that.
//
// grpc/ and local/ each hold a whole one. The daemon's half is in server/protocol/transport.h.
#pragma once

#include <google/protobuf/message.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "primd/v1/stream.pb.h"

namespace primd::internal {

// Thread-safe. No method blocks, or runs a callback before it returns. It may be destroyed inside
// one of its own callbacks. A failure has the reason and the retry hint that the server gave, as
// ToStatus in types/errors.h attaches them.
class Transport {
 public:
  // One try at one call. The transport ends it at the deadline, or when a stop is requested.
  struct Attempt {
    std::string token;
    std::chrono::system_clock::time_point deadline;
    std::stop_token stop;
    std::string traceparent{};
  };

  // The messages of stream.proto, both ways. Unless it says otherwise, each Start method ends in a
  // call of the listener. There is one receive and one send at a time.
  class Stream {
   public:
    class Listener {
     public:
      virtual ~Listener() = default;
      // `ok` is false once there will be no more messages that way.
      virtual void OnReceived(bool ok) = 0;
      virtual void OnSent(bool ok) = 0;
      // Follows Close, and may destroy the stream.
      virtual void OnEnd(const absl::Status& status) = 0;
    };

    virtual ~Stream() = default;
    // Nothing travels before this, though a receive may be started.
    virtual void Open() = 0;
    // The message lives until the listener hears of it. Nothing is sent until one has come.
    virtual void StartReceive(v1::StreamResponse& message) = 0;
    // `alone` means that no other call is in flight, so there is nothing to gather meanwhile. If
    // such a message leaves at once, this may return true in place of OnSent, which spares a
    // wake-up.
    virtual bool StartSend(const v1::StreamRequest& message, bool alone) = 0;
    // Tells the server that no more will be sent. It ends in OnSent.
    virtual void StartSendingEnd() = 0;
    // Makes what is under way fail soon.
    virtual void Cancel() = 0;
    // Once a receive has failed, and nothing is being sent.
    virtual void Close() = 0;
  };

  virtual ~Transport() = default;

  // Calls the method of methods.h that takes this request. Both messages live until `done` runs.
  virtual void Call(const google::protobuf::Message& request, google::protobuf::Message& response,
                    const Attempt& attempt, std::function<void(const absl::Status&)> done) = 0;

  // The transport must outlive it.
  virtual std::unique_ptr<Stream> NewStream(const std::string& token,
                                            Stream::Listener& listener) = 0;

  // Runs `work` on one of its threads at that time, or sooner if a stop is requested.
  virtual void RunAt(std::chrono::system_clock::time_point time, const std::stop_token& stop,
                     std::function<void()> work) = 0;
};

}  // namespace primd::internal
