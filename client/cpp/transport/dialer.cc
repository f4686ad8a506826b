#include "client/cpp/transport/dialer.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cpp/transport/grpc/grpc_transport.h"
#include "client/cpp/transport/local/local_transport.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

absl::Status InTheClear(const std::string& address) {
  return Refusal(
      absl::StatusCode::kFailedPrecondition, "INSECURE",
      absl::StrCat("the token would go to ", Printable(address),
                   " without TLS, where others could read it; use TLS, or set insecure"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Dialer>> Dialer::Create(const ClientOptions& options,
                                                       const Target& target) {
  if (options.retries < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("retries is ", options.retries, "; it must be at least 0"));
  }
  auto dialer = std::make_shared<Dialer>();
  dialer->retries_ = options.retries;
  dialer->local_ = options.local && options.proxy.empty();
  dialer->shm_socket_ = options.shm_socket;
  PRIMD_ASSIGN_OR_RETURN(dialer->channels_, GrpcChannels::Create(options, target));
  dialer->id_ = absl::StrCat(absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())));
  dialer->may_send_anywhere_ = options.tls || options.insecure;
  PRIMD_RETURN_IF_ERROR(dialer->Allow(target.given(), target.is_local()));
  PRIMD_RETURN_IF_ERROR(dialer->SetToken(options.token));
  return dialer;
}

std::shared_ptr<Transport> Dialer::Dial(const Destination& destination) const {
  auto grpc = NewGrpcTransport(channels_->Open(destination), destination.Address(), id_);
  // Streams take turns among balanced replicas, so none would last.
  if (!local_ || destination.kind == Destination::Kind::kBalanced) return grpc;
  return NewLocalTransport(std::move(grpc), shm_socket_);
}

absl::Status Dialer::Allow(const std::string& address, bool trusted) {
  if (trusted || may_send_anywhere_) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  if (!token_.empty()) return InTheClear(address);
  untrusted_ = address;
  return absl::OkStatus();
}

absl::Status Dialer::SetToken(const std::string& token) {
  // One that was read from a file often ends in a newline.
  const std::string bare(absl::StripAsciiWhitespace(token));
  if (!std::ranges::all_of(bare, absl::ascii_isgraph))
    return absl::InvalidArgumentError(
        "the token must be one word of printable ASCII, without spaces or line ends");
  const std::scoped_lock lock(mutex_);
  if (!bare.empty() && !untrusted_.empty()) return InTheClear(untrusted_);
  if (std::exchange(token_, bare) != bare) ++token_changes_;
  return absl::OkStatus();
}

bool Dialer::AwaitsRestart(const absl::Status& failure, const google::protobuf::Message& request,
                           bool is_only_server) const {
  return IsAbsent(failure) && saved_.any() && (is_only_server || saved_.AnyIn(request));
}

absl::Status Dialer::SleepUntil(Retries::Time end, const CallSettings& settings) const {
  while (Retries::Time::clock::now() < end && retrying() && settings.CheckWanted().ok()) {
    if (settings.on_wait) settings.on_wait();
    std::this_thread::sleep_until(
        std::min(end, Retries::Time::clock::now() + CallSettings::kWaitPeriod));
  }
  return settings.CheckWanted();
}

std::string Dialer::token() const {
  const std::scoped_lock lock(mutex_);
  return token_;
}

}  // namespace primd::internal
