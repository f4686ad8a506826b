#include "client/cpp/routing/client_core.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {
namespace {

constexpr uint64_t kEnvelopeBytes = 2 << 10;
// More than there are connections, so that those stay busy while chunks are packed or stored.
constexpr uint64_t kMostParallelChunks = kTransferConnections * 3 / 2;

}  // namespace

ClientCore::ClientCore(std::shared_ptr<Dialer> dialer, Target target, const ClientOptions& options)
    : options_(options),
      dialer_(std::move(dialer)),
      router_(dialer_, std::move(target), options.connections),
      directory_(dialer_, router_),
      leases_(std::make_shared<LeaseKeeper>(router_, dialer_->saved())) {}

ClientCore::~ClientCore() {
  AwaitIdle();
  leases_->Close();
  AwaitIdle();
}

// A callback can give work to a worker, and a worker's callback can start a call.
void ClientCore::AwaitIdle() {
  for (size_t before = SIZE_MAX, given = workers_.AwaitIdle(); given != before;) {
    router_.AwaitIdle();
    before = std::exchange(given, workers_.AwaitIdle());
  }
}

absl::StatusOr<Route> ClientCore::RouteOf(const google::protobuf::Message& request,
                                          const CallSettings& settings) {
  PRIMD_RETURN_IF_ERROR(CheckNotForked());
  PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  const Footprint footprint = Footprint::Of(request);
  if (footprint.for_name.empty() || !footprint.handles.empty() || footprint.shares) {
    return Route::For(router_, footprint);
  }
  PRIMD_ASSIGN_OR_RETURN(const auto place, directory_.PlaceFor(footprint.for_name, settings));
  return place.route;
}

absl::StatusOr<v1::GetInfoResponse> ClientCore::GetInfo(const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(auto info, Call(v1::GetInfoRequest(), settings));
  if (info.version().starts_with("0.1.")) {
    return absl::FailedPreconditionError(
        absl::StrCat("the daemon is ", Printable(info.version()),
                     "; this client needs 0.2 or later, so upgrade it"));
  }
  Learn(info);
  return info;
}

void ClientCore::LearnSizes() {
  if (learning_.exchange(true)) return;
  Route::For(router_, {})
      .Start(&Link::calls, std::make_shared<v1::GetInfoRequest>(), InBackground(),
             [this](const absl::StatusOr<v1::GetInfoResponse>& info) {
               if (info.ok()) Learn(*info);
               learning_ = info.ok();
             });
}

void ClientCore::Learn(const v1::GetInfoResponse& info) {
  std::call_once(learnt_, [&] {
    router_.NoteAnswerFrom(info);
    // A client leaves most of the queue to others, and to its own answers that are still leaving.
    const v1::Limits& limits = info.limits();
    const uint64_t message =
        std::min(limits.max_message_bytes() - kEnvelopeBytes, limits.max_queued_bytes() / 4);
    const uint64_t chunk = std::bit_floor(std::min(message, limits.max_queued_bytes() / 64));
    const uint64_t touched = std::bit_floor(limits.max_touched_bytes() / 4);
    sizes_ = {.message_bytes = message,
              .chunk_bytes = std::min(chunk, kChunkBytes),
              .long_chunk_bytes = std::min({chunk, kSlotBytes, std::max(touched, kChunkBytes)}),
              .parallel_chunks = static_cast<int>(
                  std::clamp<uint64_t>(limits.max_queued_requests() / 4, 1, kMostParallelChunks)),
              .array_bytes = 0,
              .devices = info.devices_size()};
    for (const v1::Device& device : info.devices())
      sizes_.array_bytes = std::max(sizes_.array_bytes, device.max_array_bytes());
    known_sizes_ = &sizes_;
  });
}

absl::StatusOr<Sizes> ClientCore::GetSizes(const CallSettings& settings) {
  if (known_sizes() == nullptr) PRIMD_RETURN_IF_ERROR(GetInfo(settings).status());
  return sizes_;
}

absl::StatusOr<std::optional<Sizes>> ClientCore::SizesToCut(uint64_t bytes,
                                                            const CallSettings& settings) {
  if (bytes <= kAlwaysFitsBytes) return std::nullopt;
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, GetSizes(settings));
  if (bytes <= sizes.whole_bytes()) return std::nullopt;
  return sizes;
}

absl::StatusOr<Array> ClientCore::Hold(const v1::ArrayInfo& info, uint64_t release) {
  router_.Settle(info.handle().address());
  return Access::MakeArray(
      leases_->Hold(ToHandle(info.handle()), LeaseLength(info), release, IsSaved(info)), info);
}

// A named array without a lease gets the default one if it loses its name.
LeaseKeeper::Seconds LeaseLength(const v1::ArrayInfo& info) {
  return info.lease_seconds() == 0 ? kDefaultLease : LeaseKeeper::Seconds(info.lease_seconds());
}

bool IsSaved(const v1::ArrayInfo& info) { return info.save_state() > v1::SAVE_STATE_OFF; }

}  // namespace primd::internal
