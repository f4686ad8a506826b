#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <cstdint>
#include <tuple>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "health.pb.h"
#include "primd/v1/service.grpc.pb.h"
#include "server/rpc/unary_call.h"

namespace primd::rpc {
namespace {

// How long a client that does not read its responses can hold up a shutdown.
constexpr std::chrono::seconds kResponseGrace(5);

v1::GetInfoResponse Describe(const Backend& backend) {
  v1::GetInfoResponse info;
  info.set_version(Version());
  info.set_commit(Commit());
  info.set_instance_id(absl::StrFormat("%016x", absl::Uniform<uint64_t>(absl::BitGen())));

  const engine::Engine::Options& options = backend.engine.options();
  const engine::DeviceInfo& own = backend.engine.device().info();
  v1::Device& device = *info.add_devices();
  device.set_id(own.id);
  device.set_name(own.name);
  device.set_memory_bytes(own.memory_bytes);
  device.set_lanes(options.lanes);

  v1::Limits& limits = *info.mutable_limits();
  limits.set_max_message_bytes(backend.limits.max_message_bytes);
  limits.set_max_bins(backend.limits.max_bins);
  limits.set_max_queued_requests(options.max_load.requests);
  limits.set_max_queued_bytes(options.max_load.bytes);
  limits.set_max_touched_bytes(backend.limits.max_touched_bytes);
  return info;
}

class Service final : public v1::PrimdService::CallbackService {
 public:
  explicit Service(const Backend& backend) : backend_(backend), info_(Describe(backend)) {}

  grpc::ServerUnaryReactor* Scan(grpc::CallbackServerContext* context,
                                 const v1::ScanRequest* request,
                                 v1::ScanResponse* response) override {
    return StartCall<kernels::ScanSpec>(backend_, *context, *request, *response);
  }

  grpc::ServerUnaryReactor* Histogram(grpc::CallbackServerContext* context,
                                      const v1::HistogramRequest* request,
                                      v1::HistogramResponse* response) override {
    return StartCall<kernels::HistogramSpec>(backend_, *context, *request, *response);
  }

  grpc::ServerUnaryReactor* Memcpy(grpc::CallbackServerContext* context,
                                   const v1::MemcpyRequest* request,
                                   v1::MemcpyResponse* response) override {
    return StartCall<kernels::MemcpySpec>(backend_, *context, *request, *response);
  }

  grpc::ServerUnaryReactor* GetInfo(grpc::CallbackServerContext* context,
                                    const v1::GetInfoRequest* /*request*/,
                                    v1::GetInfoResponse* response) override {
    *response = info_;
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

 private:
  const Backend backend_;
  const v1::GetInfoResponse info_;
};

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(const Backend& backend) : service_(backend) {}

  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kResponseGrace);
  }

  absl::Status Listen(const std::string& address, uint64_t max_message_bytes) {
    grpc::EnableDefaultHealthCheckService(true);
    // Naming the description links it in, for reflection to find.
    std::ignore = grpc::health::v1::HealthCheckRequest::descriptor();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    // By default gRPC would share a port with whoever has it, and each would get half the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port_);
    builder.SetMaxReceiveMessageSize(static_cast<int>(max_message_bytes));
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError("cannot listen on " + address +
                                    ": the port is taken, or the address is not local");
    }
    server_->GetHealthCheckService()->SetServingStatus(v1::PrimdService::service_full_name(), true);
    return absl::OkStatus();
  }

  int port() const override { return port_; }
  void ReportNotServing() override { server_->GetHealthCheckService()->Shutdown(); }

 private:
  Service service_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const std::string& address,
                                                      engine::Engine& engine,
                                                      metrics::Metrics& metrics,
                                                      const plan::Limits& limits) {
  auto server = std::make_unique<GrpcServer>(Backend{engine, metrics, limits});
  PRIMD_RETURN_IF_ERROR(server->Listen(address, limits.max_message_bytes));
  return server;
}

}  // namespace primd::rpc
