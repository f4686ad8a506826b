#include "tests/bench/peers.h"

#include <grpcpp/grpcpp.h>

#include <iostream>

#include "primd/v1/service.grpc.pb.h"
#include "tests/bench/cub_scan.h"

namespace primd::bench {
namespace {

// Replies with the input, after `work` has had its way with it on gRPC's own thread.
class Peer final : public v1::PrimdService::CallbackService {
 public:
  using Work = void (*)(std::span<int32_t>);
  explicit Peer(Work work) : work_(work) {}

  grpc::ServerUnaryReactor* Scan(grpc::CallbackServerContext* context,
                                 const v1::ScanRequest* request,
                                 v1::ScanResponse* response) override {
    *response->mutable_output() = request->input();
    std::string& bytes = *response->mutable_output()->mutable_data();
    work_({reinterpret_cast<int32_t*>(bytes.data()), bytes.size() / sizeof(int32_t)});
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

 private:
  const Work work_;
};

absl::Status Serve(Peer::Work work) {
  Peer service(work);
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  if (!server) return absl::UnavailableError("cannot listen on loopback");
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
  server->Wait();
  return absl::OkStatus();
}

}  // namespace

absl::Status ServePeer(const std::string& kind) {
  if (kind == "echo") return Serve([](std::span<int32_t>) {});
#ifdef PRIMD_CUDA
  if (kind == "plain") return Serve(CubInclusiveSum);
#endif
  return absl::InvalidArgumentError("this build has no peer called " + kind);
}

}  // namespace primd::bench
