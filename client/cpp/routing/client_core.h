#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "client/cpp/routing/directory.h"
#include "client/cpp/routing/leases.h"
#include "client/cpp/routing/mappings.h"
#include "client/cpp/routing/route.h"
#include "client/cpp/routing/slots.h"
#include "client/cpp/routing/workers.h"
#include "client/cpp/types/description.h"
#include "primd/client.h"

namespace primd::internal {

// The largest chunk in a message. A server with small limits gets smaller ones.
inline constexpr uint64_t kChunkBytes = 1 << 20;
// Up to so many chunks, one message is about as quick as several.
inline constexpr uint64_t kChunksSentWhole = 4;

// How work is cut for a server. It follows from the server's limits alone, so a scan's bits do too.
struct Sizes {
  uint64_t message_bytes;     // The elements that one request may carry.
  uint64_t chunk_bytes;       // A multiple of every element's size.
  uint64_t long_chunk_bytes;  // The same for those in slots, and those of scans.
  int parallel_chunks;
  uint64_t array_bytes;  // The most that the tenant may have on a device.
  int devices = 1;
  // Whether the threads' first chunks grow from short to whole. The bus then has work while the
  // longer ones are still being copied.
  bool staggered = false;

  uint64_t whole_bytes() const { return std::min(message_bytes, kChunksSentWhole * chunk_bytes); }
};

// Fits every server, so a call this small need not ask for the limits.
inline constexpr uint64_t kAlwaysFitsBytes = 512;

// All that a Client holds. Thread-safe.
class ClientCore {
 public:
  ClientCore(std::shared_ptr<Dialer> dialer, Target target, const ClientOptions& options);
  ~ClientCore();

  Dialer& dialer() { return *dialer_; }
  Router& router() { return router_; }
  Directory& directory() { return directory_; }
  Slots& slots() { return slots_; }
  Mappings& mappings() { return mappings_; }
  Workers& workers() { return workers_; }
  const ClientOptions& options() const { return options_; }
  double lease_seconds() const { return options_.lease.count(); }

  // A blocking call, to the replica that the request belongs on.
  template <typename Request>
  absl::StatusOr<ResponseTo<Request>> Call(Request request, const CallSettings& settings,
                                           Traffic traffic = &Link::calls) {
    PRIMD_ASSIGN_OR_RETURN(const Route route, RouteOf(request, settings));
    if constexpr (Streamable<Request>) {
      absl::StatusOr<ResponseTo<Request>> response =
          options_.streams && traffic == &Link::calls
              ? CallQuickest(route, request, settings)
              : route.Call(std::move(request), settings, traffic);
      if (response.ok()) settings.Report(response->execution());
      return response;
    } else {
      return route.Call(std::move(request), settings, traffic);
    }
  }

  absl::StatusOr<v1::GetInfoResponse> GetInfo(const CallSettings& settings);
  absl::StatusOr<Sizes> GetSizes(const CallSettings& settings);
  // Null until GetInfo has succeeded. It never blocks.
  const Sizes* known_sizes() const { return known_sizes_; }
  // Starts a GetInfo, unless that has been done.
  void LearnSizes();
  // Nothing if work on so many bytes should stay whole.
  absl::StatusOr<std::optional<Sizes>> SizesToCut(uint64_t bytes, const CallSettings& settings);

  std::shared_ptr<Lease> HoldOwn(ArrayHandle handle) {
    const uint64_t id = handle.id;
    return leases_->Hold(std::move(handle), options_.lease, id);
  }
  // `release` is as for LeaseKeeper::Hold.
  absl::StatusOr<Array> Hold(const v1::ArrayInfo& info, uint64_t release);

 private:
  // It takes the request's contents.
  template <typename Request>
  static absl::StatusOr<ResponseTo<Request>> CallQuickest(const Route& route, Request& request,
                                                          const CallSettings& settings) {
    const auto tagged = std::make_shared<v1::TaggedRequest>();
    Request& inside = OnStream<Request>::In(*tagged) = std::move(request);
    auto answer = route.CallOnStream(tagged, settings);
    // A stream that it has bounced from may still hold it.
    if (!answer)
      return route.Call(tagged.use_count() == 1 ? std::move(inside) : Request(inside), settings);
    PRIMD_RETURN_IF_ERROR(answer->status());
    return std::move(OnStream<Request>::In(**answer));
  }

  void Learn(const v1::GetInfoResponse& info);
  void AwaitIdle();
  absl::StatusOr<Route> RouteOf(const google::protobuf::Message& request,
                                const CallSettings& settings);

  const ClientOptions options_;
  const std::shared_ptr<Dialer> dialer_;
  Router router_;
  Directory directory_;
  Slots slots_{*dialer_, router_};
  const std::shared_ptr<LeaseKeeper> leases_;
  Mappings mappings_;
  Workers workers_;

  std::atomic<bool> learning_ = false;
  std::once_flag learnt_;
  Sizes sizes_{};
  std::atomic<const Sizes*> known_sizes_ = nullptr;
};

LeaseKeeper::Seconds LeaseLength(const v1::ArrayInfo& info);
// Whether it is meant to outlast a restart.
bool IsSaved(const v1::ArrayInfo& info);

}  // namespace primd::internal
