// A transport carries a stream's messages between one client and its Session. The session does the
// rest: it checks credentials and messages, holds back a client that floods, runs the requests,
// packs the responses, counts metrics, and drains.
//
// To write a transport:
//
//   1. Make a folder under server/transport, whose target links primd_protocol, and list it in
//      server/CMakeLists.txt.
//   2. Implement this class, with one object for each client that connects. Bound their number
//      until they have a session, and identify each through the Guard.
//   3. Have that object keep the session from Sessions::Open and Start it, or else pass the refusal
//      on to its client.
//   4. Give each message to Session::Parse, and its result to Session::OnReceived. Parse reads the
//      bytes twice, so first copy any that the client could still change.
//   5. In server/daemon, link it, give it a flag, and start it in Serve. If clients must be told
//      where it listens, add that to Backend and to GetInfo, as `shm_socket` is.
//
// A stream carries the requests that TaggedRequest lists. The others, such as GetInfo and
// NameArray, are gRPC calls of their own.
//
// server/transport/grpc/stream_call.cc is a whole transport, and so is local/ring_transport.cc
// beside it. The client's half is in client/cpp/transport/transport.h.
#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/v1/stream.pb.h"
#include "server/tenants/tenant.h"

namespace primd::protocol {

// Any thread may call these, a lane too, and may hold a lock. So none may block, or call the
// session before it returns. Once one has set off what may destroy the transport, it may not touch
// the object again.
class Transport {
 public:
  virtual ~Transport() = default;

  // For the Execution of each request. The thread that brings a local message may also be kept for
  // a moment, to run a lone request.
  virtual bool is_local() const { return false; }

  // Whose credentials the client has. It is asked for each message, since they can be withdrawn.
  virtual absl::StatusOr<const tenants::Tenant*> Identify() = 0;

  // Asks for one message, which ends in Session::OnReceived or Session::OnNoMoreMessages. To wait
  // for this call is what holds back a client that sends too much.
  virtual void StartReceive() = 0;

  // Sends one message at a time. Returns true if it has left already, which spares a thread its
  // wake-up. Otherwise it ends in Session::OnSent, and stays valid until then.
  virtual bool StartSend(const v1::StreamResponse& message) = 0;

  // The session's last call, when it is sending nothing, though a receive may be under way. The
  // transport tells the client the status, and destroys the session once no call to that is under
  // way.
  virtual void Close(const absl::Status& status) = 0;

  // Runs `work` soon on a thread of the transport's, so that a lane need not do it.
  virtual void Defer(std::function<void()> work) = 0;
};

}  // namespace primd::protocol
