#include "client/cpp/transport/grpc/channels.h"

#include <grpcpp/grpcpp.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/status_macros.h"

namespace primd::internal {
namespace {

// So that a server that is back is soon found.
constexpr int kFirstReconnectMilliseconds = 100;
constexpr int kLongestReconnectMilliseconds = 2000;

// A server that freezes or vanishes is pinged after the first of these, and given up after the
// second more. A new connection to it fails after the third. All add up to under 20 s.
constexpr int kPingMilliseconds = 6000;
constexpr int kPingTimeoutMilliseconds = 7000;
constexpr int kConnectMilliseconds = 3000;

// Health checks take a replica out of turn while it still serves, before it refuses anything.
constexpr const char* kBalancing =
    R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})";

absl::StatusOr<std::string> ReadPem(const char* role, const std::string& path, const char* kind) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> pem = ReadSmallFile(path);
  const std::string subject = absl::StrCat("the TLS ", role, " file ");
  if (!pem.ok()) {
    return absl::InvalidArgumentError(
        absl::StrReplaceAll(pem.status().message(), {{"cannot read ", "cannot read " + subject}}));
  }
  if (!absl::StrContains(*pem, absl::StrCat(kind, "-----"))) {
    return absl::InvalidArgumentError(
        absl::StrCat(subject, path, " must hold a PEM ", absl::AsciiStrToLower(kind)));
  }
  if (!absl::StrContains(*pem, "ENCRYPTED")) return pem;
  return absl::InvalidArgumentError(
      absl::StrCat(subject, path, " is encrypted; it must need no passphrase"));
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(const TlsOptions& tls) {
  if (tls.cert.empty() != tls.key.empty())
    return absl::InvalidArgumentError("a client's certificate and its key need each other");
  grpc::SslCredentialsOptions pem;
  PRIMD_ASSIGN_OR_RETURN(pem.pem_root_certs, ReadPem("ca", tls.ca, "CERTIFICATE"));
  PRIMD_ASSIGN_OR_RETURN(pem.pem_cert_chain, ReadPem("cert", tls.cert, "CERTIFICATE"));
  PRIMD_ASSIGN_OR_RETURN(pem.pem_private_key, ReadPem("key", tls.key, "PRIVATE KEY"));
  return grpc::SslCredentials(pem);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const GrpcChannels>> GrpcChannels::Create(
    const ClientOptions& options, const Target& target) {
  if (!options.proxy.empty() && !options.proxy.starts_with("http://"))
    return absl::InvalidArgumentError("the proxy must be given as http://HOST:PORT");
  auto channels = std::make_shared<GrpcChannels>();
  channels->credentials_ = grpc::InsecureChannelCredentials();
  channels->proxy_ = options.proxy;
  if (const std::optional<TlsOptions>& tls = options.tls) {
    PRIMD_ASSIGN_OR_RETURN(channels->credentials_, CredentialsFor(*tls));
    channels->server_name_ = tls->server_name;
    channels->replica_name_ = tls->server_name.empty() ? target.host() : tls->server_name;
  }
  return channels;
}

std::shared_ptr<grpc::Channel> GrpcChannels::Open(const Destination& destination) const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // The server holds responses to its own limit.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // Or all would share one socket.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, kGrpcRepeatsUnseenCalls ? 1 : 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMilliseconds);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectMilliseconds);
  const bool as_given = destination.kind == Destination::Kind::kAsGiven;
  if (const std::string& name = as_given ? server_name_ : replica_name_; !name.empty())
    arguments.SetSslTargetNameOverride(name);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMilliseconds);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kFirstReconnectMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMilliseconds);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kPingTimeoutMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, proxy_.empty() ? 0 : 1);
  if (!proxy_.empty()) arguments.SetString(GRPC_ARG_HTTP_PROXY, proxy_);
  if (destination.kind == Destination::Kind::kBalanced) arguments.SetServiceConfigJSON(kBalancing);
  return grpc::CreateCustomChannel(destination.target, credentials_, arguments);
}

}  // namespace primd::internal
