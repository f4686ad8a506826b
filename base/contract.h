// The numbers and names on which the daemon and its clients must agree. The limits that an operator
// can set are not here: GetInfo reports those.
#pragma once

#include <chrono>
#include <cstdint>

namespace primd {

// How long an unnamed array lives after its last use, unless its request says otherwise.
inline constexpr std::chrono::minutes kDefaultLease(1);

// Each side packs a stream's message up to this size. A larger one is no quicker, and keeps its
// first request or response waiting.
inline constexpr uint64_t kStreamMessageBytes = 256 << 10;

// A scan's carry takes so many bytes for each line that it runs along, and so at most a MiB.
inline constexpr uint64_t kCarryBytesPerLine = 16;
inline constexpr uint64_t kMaxCarriedLines = 1 << 16;

// Of one histogram.
inline constexpr uint32_t kMaxAxes = 8;

// Of all that filters one operation: its ranges, sets and mask, how deeply they nest, and the
// values of all its sets.
inline constexpr uint32_t kMaxFilterConditions = 16;
inline constexpr uint32_t kMaxFilterDepth = 16;
inline constexpr uint64_t kMaxSetValues = 1 << 16;

// Of one table.
inline constexpr uint64_t kMaxColumns = 1 << 12;

// Of one request, for each of its rows.
inline constexpr uint64_t kMaxQuantiles = 1 << 12;

// Of the handshake in region.proto.
inline constexpr uint32_t kHandshakeVersion = 1;

// The size of a slot: pinned memory through which a client on the server's node moves host arrays.
inline constexpr uint64_t kSlotBytes = 8 << 20;

// The packets on the socket of a pair of rings. The server answers a ping with a bell.
inline constexpr char kBellPacket = '!';
inline constexpr char kPingPacket = '?';

// The header by which a client's connections are known as one client's.
inline constexpr const char* kClientKey = "primd-client";

// The least of the numbers by which clients hold arrays. Those of arrays stay below it.
inline constexpr uint64_t kLeastHold = uint64_t{1} << 63;

// The header that holds a caller's W3C trace context.
inline constexpr const char* kTraceKey = "traceparent";

// The trailers of a failed call that hold its id, its reason, and its hint of when to retry.
inline constexpr const char* kRequestIdKey = "primd-request-id";
inline constexpr const char* kReasonKey = "primd-reason";
inline constexpr const char* kRetryHintKey = "grpc-retry-pushback-ms";

}  // namespace primd
