#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <cstdint>
#include <tuple>
#include <utility>

#include "base/status_macros.h"
#include "health.pb.h"
#include "primd/v1/service.grpc.pb.h"
#include "server/rpc/catalog.h"
#include "server/rpc/fields.h"
#include "server/rpc/streams.h"
#include "server/rpc/unary_call.h"

namespace primd::rpc {
namespace {

// How long a client that does not read its responses can hold up a shutdown.
constexpr std::chrono::seconds kResponseGrace(5);

// Declares the method for an RPC, and the series that count it.
#define PRIMD_RPC(Name, label, path)                                                             \
  const metrics::RequestSeries label##_series = metrics_.ForRequests(#label, (path) == kEngine); \
  grpc::ServerUnaryReactor* Name(grpc::CallbackServerContext* context,                           \
                                 const v1::Name##Request* request, v1::Name##Response* response) \
      override {                                                                                 \
    return Handle<path>({backend_, *context, label##_series}, *request, *response);              \
  }

enum Path : uint8_t { kEngine, kCatalog };

template <Path kPath, typename Request, typename Response>
grpc::ServerUnaryReactor* Handle(const Arrival& arrival, const Request& request,
                                 Response& response) {
  if constexpr (kPath == kEngine) {
    return StartCall(arrival, request, response);
  } else {
    const absl::Status known = CheckKnown(request, "the request");
    return FinishNow(arrival, known.ok() ? Answer(arrival.backend, request, response) : known);
  }
}

class Service final : public v1::PrimdService::CallbackService {
  const Backend backend_;
  metrics::Metrics& metrics_;
  Streams streams_{backend_, metrics_};

 public:
  Service(Backend backend, metrics::Metrics& metrics)
      : backend_(std::move(backend)), metrics_(metrics) {}

  Streams& streams() { return streams_; }
  Streams::Reactor* Stream(grpc::CallbackServerContext* context) override {
    return streams_.Open(*context);
  }

  PRIMD_RPC(Scan, scan, kEngine)
  PRIMD_RPC(Histogram, histogram, kEngine)
  PRIMD_RPC(Memcpy, memcpy, kEngine)
  PRIMD_RPC(Run, run, kEngine)
  PRIMD_RPC(CreateArray, create_array, kEngine)
  PRIMD_RPC(WriteArray, write_array, kEngine)
  PRIMD_RPC(ReadArray, read_array, kEngine)
  PRIMD_RPC(GetArray, get_array, kCatalog)
  PRIMD_RPC(ListArrays, list_arrays, kCatalog)
  PRIMD_RPC(NameArray, name_array, kCatalog)
  PRIMD_RPC(RenewArrays, renew_arrays, kCatalog)
  PRIMD_RPC(DeleteArray, delete_array, kCatalog)
  PRIMD_RPC(GetInfo, get_info, kCatalog)
};

class GrpcServer final : public Server {
 public:
  GrpcServer(const Backend& backend, metrics::Metrics& metrics) : service_(backend, metrics) {}

  ~GrpcServer() override {
    service_.streams().Drain();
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
  void ReportNotServing() override {
    server_->GetHealthCheckService()->Shutdown();
    service_.streams().Drain();
  }

 private:
  Service service_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const std::string& address,
                                                      const Backend& backend,
                                                      metrics::Metrics& metrics) {
  auto server = std::make_unique<GrpcServer>(backend, metrics);
  PRIMD_RETURN_IF_ERROR(server->Listen(address, backend.limits.max_message_bytes));
  return server;
}

}  // namespace primd::rpc
