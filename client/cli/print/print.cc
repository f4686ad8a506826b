#include "client/cli/print/print.h"

#include <algorithm>
#include <array>
#include <bit>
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

}  // namespace

std::string SizeText(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const auto unit = (std::bit_width(bytes | 1) - 1) / 10;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1,
                         std::ldexp(bytes, -10 * static_cast<int>(unit)), kUnits[unit]);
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
  if (!info.shm_socket.empty())
    absl::StrAppendFormat(&text, "%-20s %s\n", "shm_socket", Printable(info.shm_socket));
  return text;
}

std::string InfoJson(const ServerInfo& info) {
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
      R"({"version": %s, "commit": %s, "instance_id": %s, "devices": [%s], "limits": {%s}, )"
      R"("shm_socket": %s, "tenant": %s, "address": %s})"
      "\n",
      JsonString(info.version), JsonString(info.commit), JsonString(info.instance_id),
      absl::StrJoin(info.devices, ", ", device), absl::StrJoin(kLimitFields, ", ", limit),
      JsonString(info.shm_socket), JsonString(info.tenant), JsonString(info.address));
}

std::string JsonExecution(const Execution& execution) {
  return absl::StrFormat(
      R"({"device": %s, "batch_size": %d, "queue_seconds": %g, "run_seconds": %g, )"
      R"("transfer_in_seconds": %g, "kernel_seconds": %g, "transfer_out_seconds": %g, )"
      R"("transport": %s})",
      JsonString(execution.device), execution.batch_size, execution.queue_time.count(),
      execution.run_time.count(), execution.transfer_in_time.count(), execution.kernel_time.count(),
      execution.transfer_out_time.count(), JsonString(execution.transport));
}

std::string ArraysText(const std::vector<ArrayInfo>& arrays) {
  constexpr absl::string_view kRow = "%-24s %-5s %-16s %10s %8s %8s %s\n";
  std::string text =
      absl::StrFormat(kRow, "NAME", "TYPE", "SHAPE", "SIZE", "VERSION", "LEASE", "DEVICE");
  for (const ArrayInfo& array : arrays) {
    absl::StrAppendFormat(
        &text, kRow,
        array.name.empty() ? absl::StrCat("(unnamed ", array.handle.id, ")")
                           : Printable(array.name),
        array.columns != 0 ? "table" : NameOf(array.type), absl::StrJoin(ShapeOf(array), "x"),
        SizeText(array.columns != 0 ? array.table_bytes
                                    : CountOf(array.shape) * SizeOf(array.type)),
        absl::StrCat(array.version), array.lease ? absl::StrCat(array.lease->count(), " s") : "-",
        array.device);
  }
  return text;
}

std::string ArrayJson(const ArrayInfo& array) {
  return absl::StrFormat(R"({"name": %s, "id": %d, "dtype": "%s", "shape": [%s], "version": %d, )"
                         R"("lease_seconds": %s, "device": %s, "accumulator": %s})",
                         array.name.empty() ? "null" : JsonString(array.name), array.handle.id,
                         array.columns != 0 ? "table" : NameOf(array.type),
                         absl::StrJoin(ShapeOf(array), ", "), array.version,
                         array.lease ? absl::StrFormat("%.15g", array.lease->count()) : "null",
                         JsonString(array.device), array.accumulator ? "true" : "false");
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
