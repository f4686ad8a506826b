#include "server/transport/grpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "health.pb.h"
#include "primd/v1/service.grpc.pb.h"
#include "server/transport/grpc/credentials.h"
#include "server/transport/grpc/stream_call.h"
#include "server/transport/grpc/unary_call.h"

namespace primd::rpc {
namespace {

// How long a client that does not read its responses can hold up a shutdown.
constexpr std::chrono::seconds kResponseGrace(5);

// Those who connect and stay silent, or vanish, give up their connections after so long.
constexpr std::chrono::milliseconds kHandshakeTimeout = std::chrono::seconds(10);
constexpr std::chrono::milliseconds kKeepaliveTime = std::chrono::minutes(1);
// Clients of several replicas ask this often, at most, whether each is still there.
constexpr std::chrono::milliseconds kShortestPingInterval = std::chrono::seconds(5);
// Reflection takes one for each of its calls, and nothing else takes any.
constexpr int kMaxThreads = 32;
constexpr int kHealthMessageBytes = 4 << 10;

// Declares the method for an RPC, and the series that count it. gRPC owns the request's bytes, but
// has no further use for them.
#define PRIMD_RPC(Name, label, path)                                                               \
  const metrics::RequestSeries label##_series = metrics_.ForRequests(#label, (path) == kEngine);   \
  grpc::ServerUnaryReactor* Name(grpc::CallbackServerContext* context,                             \
                                 const grpc::ByteBuffer* request, grpc::ByteBuffer* response)      \
      override {                                                                                   \
    return Handle<path, v1::Name##Request, v1::Name##Response>(                                    \
        {backend_, *context, label##_series, const_cast<grpc::ByteBuffer&>(*request), *response}); \
  }

enum Path : uint8_t { kEngine, kCatalog };

template <Path kPath, typename Request, typename Response>
grpc::ServerUnaryReactor* Handle(IncomingCall incoming) {
  const auto tenant = TenantOf(incoming.backend.guard, incoming.context);
  if (!tenant.ok()) return incoming.Refuse(tenant.status(), incoming.context.DefaultReactor());
  incoming.tenant = *tenant;
  if constexpr (kPath == kEngine) {
    return StartCall<Request, Response>(incoming);
  } else {
    return AnswerFromCatalog<Request, Response>(incoming);
  }
}

// The generated service, with each of these methods taking and giving bytes.
template <template <typename> class... Methods>
struct Raw {
  using Service = v1::PrimdService::Service;
};
template <template <typename> class First, template <typename> class... Rest>
struct Raw<First, Rest...> {
  using Service = First<typename Raw<Rest...>::Service>;
};
#define PRIMD_RAW(Name) v1::PrimdService::WithRawCallbackMethod_##Name
using RawService =
    Raw<PRIMD_RAW(Scan), PRIMD_RAW(Histogram), PRIMD_RAW(Memcpy), PRIMD_RAW(Select),
        PRIMD_RAW(Quantile), PRIMD_RAW(Run), PRIMD_RAW(Stream), PRIMD_RAW(CreateArray),
        PRIMD_RAW(WriteArray), PRIMD_RAW(ReadArray), PRIMD_RAW(ShareArray), PRIMD_RAW(GetArray),
        PRIMD_RAW(ListArrays), PRIMD_RAW(CreateTable), PRIMD_RAW(NameArray),
        PRIMD_RAW(AcceptCheckpoint), PRIMD_RAW(RenewArrays), PRIMD_RAW(DeleteArray),
        PRIMD_RAW(ReleaseArrays), PRIMD_RAW(GetInfo), PRIMD_RAW(GetTicket)>::Service;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverloaded-virtual"  // Each method hides its blocking form.
class Service final : public RawService {
  const protocol::Backend& backend_;
  metrics::Metrics& metrics_;
  protocol::Sessions& sessions_;

 public:
  Service(const protocol::Backend& backend, metrics::Metrics& metrics, protocol::Sessions& sessions)
      : backend_(backend), metrics_(metrics), sessions_(sessions) {}

  protocol::Sessions& sessions() { return sessions_; }
  StreamReactor* Stream(grpc::CallbackServerContext* context) override {
    return StartStream(sessions_, backend_.guard, *context);
  }

  PRIMD_RPC(Scan, scan, kEngine)
  PRIMD_RPC(Histogram, histogram, kEngine)
  PRIMD_RPC(Memcpy, memcpy, kEngine)
  PRIMD_RPC(Select, select, kEngine)
  PRIMD_RPC(Quantile, quantile, kEngine)
  PRIMD_RPC(Run, run, kEngine)
  PRIMD_RPC(CreateArray, create_array, kEngine)
  PRIMD_RPC(WriteArray, write_array, kEngine)
  PRIMD_RPC(ReadArray, read_array, kEngine)
  PRIMD_RPC(ShareArray, share_array, kEngine)
  PRIMD_RPC(GetArray, get_array, kCatalog)
  PRIMD_RPC(ListArrays, list_arrays, kCatalog)
  PRIMD_RPC(CreateTable, create_table, kCatalog)
  PRIMD_RPC(NameArray, name_array, kCatalog)
  PRIMD_RPC(AcceptCheckpoint, accept_checkpoint, kCatalog)
  PRIMD_RPC(RenewArrays, renew_arrays, kCatalog)
  PRIMD_RPC(DeleteArray, delete_array, kCatalog)
  PRIMD_RPC(ReleaseArrays, release_arrays, kCatalog)
  PRIMD_RPC(GetInfo, get_info, kCatalog)
  PRIMD_RPC(GetTicket, get_ticket, kCatalog)
};
#pragma GCC diagnostic pop

// Leaves out reflection, which every builder would otherwise add.
class NoPlugins final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

// A listening gRPC server, which also serves health.
struct Port {
  absl::Status Open(grpc::ServerBuilder& builder, const std::string& address,
                    const protocol::TransportPools::Limits& limits) {
    grpc::EnableDefaultHealthCheckService(true);
    // By default gRPC would share a port with whoever has it, and each would get half the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    const auto set = [&builder](const char* name, auto value) {
      builder.AddChannelArgument(name, static_cast<int>(value));
    };
    set("grpc.max_allowed_incoming_connections", limits.max_connections);  // From gRPC 1.62 on.
    set(GRPC_ARG_MAX_CONCURRENT_STREAMS, limits.max_calls_per_connection);
    set(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeTimeout.count());
    set(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveTime.count());
    set(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, true);
    set(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kShortestPingInterval.count());
    builder.SetResourceQuota(
        grpc::ResourceQuota().Resize(limits.max_buffered_bytes).SetMaxThreads(kMaxThreads));
    builder.AddListeningPort(address, credentials, &number);
    server = builder.BuildAndStart();
    if (!server) {
      return absl::UnavailableError("cannot listen on " + address +
                                    ": the port is taken, or the address is not local");
    }
    server->GetHealthCheckService()->SetServingStatus(v1::PrimdService::service_full_name(), true);
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::unique_ptr<grpc::Server> server{};
  int number = 0;
};

class GrpcServer final : public Server {
 public:
  GrpcServer(const protocol::Backend& backend, metrics::Metrics& metrics,
             protocol::Sessions& sessions)
      : limits_(backend.pools.limits),
        service_(backend, metrics, sessions),
        main_{CredentialsOf(backend.guard)} {}

  ~GrpcServer() override {
    service_.sessions().Drain();
    if (main_.server) main_.server->Shutdown(std::chrono::system_clock::now() + kResponseGrace);
    if (health_.server) health_.server->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Listen(const std::string& address, uint64_t max_message_bytes) {
    // Naming the description links it in, for reflection to find.
    std::ignore = grpc::health::v1::HealthCheckRequest::descriptor();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(static_cast<int>(max_message_bytes));
    builder.RegisterService(&service_);
    return main_.Open(builder, address, limits_);
  }

  absl::StatusOr<int> ServeHealthAt(const std::string& address) override {
    grpc::ServerBuilder builder;
    builder.SetOption(std::make_unique<NoPlugins>());
    builder.SetMaxReceiveMessageSize(kHealthMessageBytes);
    builder.RegisterCallbackGenericService(&nothing_else_);
    PRIMD_RETURN_IF_ERROR(health_.Open(builder, address, limits_));
    return health_.number;
  }

  int port() const override { return main_.number; }
  void ReportNotServing() override {
    main_.server->GetHealthCheckService()->Shutdown();
    if (health_.server) health_.server->GetHealthCheckService()->Shutdown();
  }

 private:
  const protocol::TransportPools::Limits limits_;
  Service service_;
  grpc::CallbackGenericService nothing_else_;  // Answers UNIMPLEMENTED.
  Port main_;
  Port health_{grpc::InsecureServerCredentials()};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const std::string& address,
                                                      const protocol::Backend& backend,
                                                      metrics::Metrics& metrics,
                                                      protocol::Sessions& sessions) {
  auto server = std::make_unique<GrpcServer>(backend, metrics, sessions);
  PRIMD_RETURN_IF_ERROR(server->Listen(address, backend.limits.max_message_bytes));
  return server;
}

}  // namespace primd::rpc
