#include "client/cli/print/print.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace primd::cli {
namespace {

Shape ShapeOf(const ArrayInfo& array) {
  return array.columns != 0 ? Shape{CountOf(array.shape), array.columns} : array.shape;
}

std::string InfoText(const ServerInfo& info) {
  std::string text =
      absl::StrFormat("primd %s (%s), instance %s\n", info.version, info.commit, info.instance_id);
  for (const ServerInfo::Device& device : info.devices) {
    absl::StrAppendFormat(&text, "%-20s %s, %s, %d lanes; arrays take %s of %s\n", device.id,
                          device.name, SizeText(device.memory_bytes), device.lanes,
                          SizeText(device.array_bytes), SizeText(device.max_array_bytes));
  }
  for (const auto& [name, member] : kLimitFields) {
    absl::StrAppendFormat(&text, "%-20s %d\n", name, info.limits.*member);
  }
  absl::StrAppendFormat(&text, "%-20s %s\n", "address", Printable(info.address));
  absl::StrAppendFormat(&text, "%-20s %s\n", "tenant", Printable(info.tenant));
  absl::StrAppendFormat(&text, "%-20s %s\n", "saves", info.saves ? "yes" : "no");
  if (info.stopping) absl::StrAppendFormat(&text, "%-20s yes\n", "stopping");
  if (!info.shm_socket.empty())
    absl::StrAppendFormat(&text, "%-20s %s\n", "shm_socket", Printable(info.shm_socket));
  return text;
}

// Without the braces.
std::string InfoJsonFields(const ServerInfo& info) {
  const auto device = [](std::string* out, const ServerInfo::Device& each) {
    absl::StrAppendFormat(out,
                          R"({"id": %s, "name": %s, "memory_bytes": %d, "lanes": %d, )"
                          R"("max_array_bytes": %d, "array_bytes": %d})",
                          JsonString(each.id), JsonString(each.name), each.memory_bytes, each.lanes,
                          each.max_array_bytes, each.array_bytes);
  };
  const auto limit = [&info](std::string* out, const auto& each) {
    absl::StrAppend(out, JsonString(each.first), ": ", info.limits.*each.second);
  };
  return absl::StrFormat(
      R"("version": %s, "commit": %s, "instance_id": %s, "devices": [%s], "limits": {%s}, )"
      R"("shm_socket": %s, "tenant": %s, "address": %s, "saves": %s, "stopping": %s)",
      JsonString(info.version), JsonString(info.commit), JsonString(info.instance_id),
      absl::StrJoin(info.devices, ", ", device), absl::StrJoin(kLimitFields, ", ", limit),
      JsonString(info.shm_socket), JsonString(info.tenant), JsonString(info.address),
      info.saves ? "true" : "false", info.stopping ? "true" : "false");
}

}  // namespace

std::string SizeText(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const auto unit = (std::bit_width(bytes | 1) - 1) / 10;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1,
                         std::ldexp(bytes, -10 * static_cast<int>(unit)), kUnits[unit]);
}

std::string ReplicasText(const std::vector<ReplicaInfo>& replicas) {
  return absl::StrJoin(replicas, "\n", [](std::string* out, const ReplicaInfo& replica) {
    *out += replica.info.ok()
                ? InfoText(*replica.info)
                : absl::StrCat("the replica at ", Printable(replica.endpoint), " does not answer: ",
                               Printable(std::string(replica.info.status().message())), "\n");
  });
}

// The fields of one that has answered stand at the top too.
std::string ReplicasJson(const std::vector<ReplicaInfo>& replicas) {
  const auto append = [](std::string* out, const ReplicaInfo& replica) {
    absl::StrAppendFormat(
        out, R"({"endpoint": %s, %s})", JsonString(replica.endpoint),
        replica.info.ok()
            ? InfoJsonFields(*replica.info)
            : R"("error": )" + JsonString(std::string(replica.info.status().message())));
  };
  const auto first =
      std::ranges::find_if(replicas, [](const auto& each) { return each.info.ok(); });
  return absl::StrCat("{", InfoJsonFields(*first->info), R"(, "replicas": [)",
                      absl::StrJoin(replicas, ", ", append), "]}\n");
}

std::string JsonExecution(const Execution& execution) {
  return absl::StrFormat(
      R"({"device": %s, "batch_size": %d, "queue_seconds": %g, "run_seconds": %g, )"
      R"("transfer_in_seconds": %g, "kernel_seconds": %g, "transfer_out_seconds": %g, )"
      R"("transport": %s, "request_id": %s, "replica": %s})",
      JsonString(execution.device), execution.batch_size, execution.queue_time.count(),
      execution.run_time.count(), execution.transfer_in_time.count(), execution.kernel_time.count(),
      execution.transfer_out_time.count(), JsonString(execution.transport),
      JsonString(execution.request_id), JsonString(execution.replica));
}

std::string ArraysText(const std::vector<ArrayInfo>& arrays) {
  constexpr absl::string_view kRow = "%-24s %-5s %-16s %10s %*s %8s %-8s %-8s %s\n";
  int digits = 8;  // A version leaps after a crash.
  for (const ArrayInfo& array : arrays)
    digits = std::max(digits, static_cast<int>(absl::StrCat(array.version).size()));
  std::string text = absl::StrFormat(kRow, "NAME", "TYPE", "SHAPE", "SIZE", digits, "VERSION",
                                     "LEASE", "DEVICE", "STATE", "REPLICA");
  std::string details;
  for (const ArrayInfo& array : arrays) {
    absl::StrAppendFormat(
        &text, kRow,
        array.name.empty() ? absl::StrCat("(unnamed ", array.handle.id, ")")
                           : Printable(array.name),
        array.columns != 0 ? "table" : NameOf(array.type), absl::StrJoin(ShapeOf(array), "x"),
        SizeText(array.columns != 0 ? array.table_bytes
                                    : CountOf(array.shape) * SizeOf(array.type)),
        digits, absl::StrCat(array.version),
        array.lease ? absl::StrCat(array.lease->count(), " s") : "-", array.device,
        array.name.empty() ? "-" : NameOf(array.save_state), Printable(array.handle.address));
    if (array.save_state == SaveState::kFailing)
      absl::StrAppend(&details, Quoted(array.name), " is not saved: ");
    if (!array.save_detail.empty()) absl::StrAppend(&details, Printable(array.save_detail), "\n");
  }
  return details.empty() ? text : absl::StrCat(text, "\n", details);
}

std::string ArrayJson(const ArrayInfo& array) {
  return absl::StrFormat(
      R"({"name": %s, "id": %d, "dtype": "%s", "shape": [%s], "version": %d, )"
      R"("lease_seconds": %s, "device": %s, "accumulator": %s, )"
      R"("replica": %s, "save_state": "%s", "save_detail": %s, "checkpoint_time": %s})",
      array.name.empty() ? "null" : JsonString(array.name), array.handle.id,
      array.columns != 0 ? "table" : NameOf(array.type), absl::StrJoin(ShapeOf(array), ", "),
      array.version, array.lease ? absl::StrFormat("%.15g", array.lease->count()) : "null",
      JsonString(array.device), array.accumulator ? "true" : "false",
      JsonString(array.handle.address), NameOf(array.save_state), JsonString(array.save_detail),
      array.checkpoint
          ? absl::StrFormat(
                "%.6f", std::chrono::duration<double>(array.checkpoint->time_since_epoch()).count())
          : "null");
}

std::string ArraysJson(const std::vector<ArrayInfo>& arrays) {
  const auto append = [](std::string* out, const ArrayInfo& array) { *out += ArrayJson(array); };
  return absl::StrCat(R"({"arrays": [)", absl::StrJoin(arrays, ", ", append), "]}\n");
}

std::string ProgressBar(uint64_t done_bytes, uint64_t total_bytes) {
  constexpr int kWidth = 30;
  std::string wipe = "\r\x1b[K";
  if (done_bytes >= total_bytes) return wipe;
  return absl::StrFormat("%s[%-*s] %s of %s", wipe, kWidth,
                         std::string(done_bytes * kWidth / total_bytes, '#'), SizeText(done_bytes),
                         SizeText(total_bytes));
}

}  // namespace primd::cli
