// The options and results of each operation; those of histograms are in histogram.h, and of
// selections and quantiles in analysis.h. docs/scan.md and docs/memcpy.md have the rules.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "primd/analysis.h"
#include "primd/array.h"
#include "primd/execution.h"
#include "primd/histogram.h"
#include "primd/host_array.h"
#include "primd/operand.h"

namespace primd {

// Numbered as on the wire. The last three are bitwise.
enum class ScanOp : uint8_t { kSum = 1, kMin, kMax, kProduct, kAnd, kOr, kXor };

struct ScanOptions {
  ScanOp op = ScanOp::kSum;
  bool exclusive = false;
  // By default a sum or product of integers or bools is i64 or u64, and any other scan keeps the
  // input's type.
  std::optional<ElementType> result_type{};
  Placement output_to{};
  std::string carry{};  // From an earlier scan, which this one's first segment then continues.
  bool return_carry = false;
  bool reverse = false;
  bool skip_nan = false;            // NaN counts as the operator's identity.
  std::optional<Number> initial{};  // Of each segment.

  // Segments, by at most one of these.
  std::optional<Operand> offsets{};  // From 0 to the number of elements.
  std::optional<Operand> keys{};     // One for each element. Each run of equal keys is a segment.
  std::optional<int32_t> axis{};     // Of the input's shape, which the output then has too.

  // Gives an exclusive scan without segments the total as one more element.
  bool include_total = false;
  Placement total_to{};  // Of each segment, unless they are by keys. By default, nowhere.
};

struct ScanResult {
  Output output;
  std::string carry;
  Execution execution;
  Output total{};
};

// In bytes, as any integer type.
struct ByteRanges {
  Operand source_offsets;
  Operand sizes;
};

// Items of one size, by index: a gather, a scatter, or both at once.
struct Items {
  std::optional<Operand> indices{};              // By default, all in order.
  std::optional<Operand> destination_indices{};  // By default they are packed.
  // By default an item is all that lies at one index of the first axis.
  std::optional<uint64_t> item_bytes{};
};

// Rows of a ragged array, whose values are the source.
struct RaggedRows {
  Operand offsets;  // Along the source's first axis; one more than there are rows.
  Operand indices;
};

// What a memcpy copies. Two operands in braces are ByteRanges.
struct CopySelection {
  // NOLINTBEGIN(google-explicit-constructor): each of these is passed as it is.
  CopySelection(ByteRanges ranges) : kind(std::move(ranges)) {}
  CopySelection(Items items) : kind(std::move(items)) {}
  CopySelection(RaggedRows rows) : kind(std::move(rows)) {}
  // NOLINTEND(google-explicit-constructor)
  CopySelection(Operand source_offsets, Operand sizes)
      : kind(ByteRanges{std::move(source_offsets), std::move(sizes)}) {}

  std::variant<ByteRanges, Items, RaggedRows> kind;
};

struct MemcpyOptions {
  // In bytes. By default the ranges are packed in order.
  std::optional<Operand> destination_offsets{};
  // What the output starts as; by default, enough zeros. An Array or a SharedArray is written in
  // place, and is then the output. The caller's other memory is never written.
  std::optional<Operand> destination{};
  // The output's type when there is no destination. By default the source's.
  std::optional<ElementType> result_type{};
  Placement output_to{};
  // Of the new offsets of rows. By default they have the type of the old.
  Placement offsets_to{};
  std::optional<ElementType> offsets_type{};
  // Where ranges overlap in the output, the last wins. To promise that none do is quicker.
  bool unique = false;
};

struct MemcpyResult {
  Output output;
  Execution execution;
  Output offsets{};  // Of rows.
};

struct ServerInfo {
  struct Device {
    std::string id;  // "cuda:N" or "cpu".
    std::string name;
    uint64_t memory_bytes = 0;
    uint32_t lanes = 0;
    uint64_t max_array_bytes = 0;
    uint64_t array_bytes = 0;  // In use by this tenant.
    uint64_t free_bytes = 0;   // What it could still take.
    std::string uuid{};        // Of a GPU.
    std::string replica{};     // The address that its server advertises.
  };
  struct Limits {
    uint64_t max_message_bytes = 0;
    uint64_t max_bins = 0;
    uint64_t max_queued_requests = 0;
    uint64_t max_queued_bytes = 0;
    uint64_t max_touched_bytes = 0;
    uint64_t max_steps = 0;
    uint64_t max_arrays = 0;
    uint64_t max_stream_requests = 0;
    uint64_t max_regions = 0;
    uint64_t max_region_bytes = 0;
    uint64_t max_streams = 0;
    uint64_t max_connections = 0;
    uint64_t max_calls_per_connection = 0;
    uint64_t max_buffered_bytes = 0;
  };

  std::string version;
  std::string commit;
  std::string instance_id;  // New each time the server starts.
  std::vector<Device> devices;
  Limits limits;
  std::string shm_socket{};  // Empty if it shares no memory.
  std::string tenant{};      // Who it takes this client for.
  std::string address{};     // The one that it advertises.
  bool saves = false;        // Whether named arrays outlast its restarts.
  bool stopping = false;
};

struct ReplicaInfo {
  std::string endpoint;  // Where the client asked.
  absl::StatusOr<ServerInfo> info;
};

// Each limit, by its name in service.proto.
inline constexpr auto kLimitFields =
    std::to_array<std::pair<const char*, uint64_t ServerInfo::Limits::*>>({
        {"max_message_bytes", &ServerInfo::Limits::max_message_bytes},
        {"max_bins", &ServerInfo::Limits::max_bins},
        {"max_queued_requests", &ServerInfo::Limits::max_queued_requests},
        {"max_queued_bytes", &ServerInfo::Limits::max_queued_bytes},
        {"max_touched_bytes", &ServerInfo::Limits::max_touched_bytes},
        {"max_steps", &ServerInfo::Limits::max_steps},
        {"max_arrays", &ServerInfo::Limits::max_arrays},
        {"max_stream_requests", &ServerInfo::Limits::max_stream_requests},
        {"max_regions", &ServerInfo::Limits::max_regions},
        {"max_region_bytes", &ServerInfo::Limits::max_region_bytes},
        {"max_streams", &ServerInfo::Limits::max_streams},
        {"max_connections", &ServerInfo::Limits::max_connections},
        {"max_calls_per_connection", &ServerInfo::Limits::max_calls_per_connection},
        {"max_buffered_bytes", &ServerInfo::Limits::max_buffered_bytes},
    });

}  // namespace primd
