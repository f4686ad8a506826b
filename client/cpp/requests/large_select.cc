// Large host data is selected a chunk at a time. What passes waits here until its size is known.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "client/cpp/chunking/parallel.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

// They are cut by the input or, without one, by a column that is on the host.
std::optional<Samples> AsSamples(const SelectSource& source, const SelectOptions& options) {
  const auto* first = std::get_if<Operand>(&source);
  ForEachColumn(options, [&](const Operand& column) {
    if (std::holds_alternative<Selected>(source) && !IsOnServer(column)) first = &column;
  });
  if (first == nullptr || IsOnServer(*first)) return std::nullopt;
  return Samples{.x = *first, .mask = options.mask, .filter = options.filter};
}

void AppendIndices(const HostArray& indices, uint64_t first, std::string& bytes) {
  size_t at = bytes.size();
  bytes.resize(at + indices.bytes().size());
  for (const int64_t index : indices.values<int64_t>()) {
    const uint64_t among_all = first + index;
    std::memcpy(&bytes[std::exchange(at, at + sizeof(index))], &among_all, sizeof(index));
  }
}

}  // namespace

absl::StatusOr<SelectResult> Select(ClientCore& core, const SelectSource& source,
                                    const SelectOptions& options, const CallSettings& settings) {
  const std::optional<Samples> samples = AsSamples(source, options);
  PRIMD_ASSIGN_OR_RETURN(const auto chunks,
                         samples ? SampleChunks::Of(core, *samples, settings) : std::nullopt);
  if (!chunks) return InOneRequest<v1::SelectRequest>(core, settings, source, options);

  const auto* const gives = std::get_if<Selected>(&source);
  std::string bytes;
  ElementType type = ElementType::kBool;
  Execution execution;
  Turnstile turnstile;
  // It ends the chunks as an error would.
  const absl::Status has_enough = absl::CancelledError("the limit is reached");
  const auto select = [&](const Samples& chunk, uint64_t first, uint64_t count) {
    const auto part = InOneRequest<v1::SelectRequest>(
        core, settings, gives != nullptr ? source : SelectSource(chunk.x),
        SelectOptions{chunk.mask, chunk.filter, options.limit});
    return turnstile.Pass(first, count, [&] {
      PRIMD_RETURN_IF_ERROR(part.status());
      const HostArray& passed = part->output.host();
      std::tie(type, execution) = std::pair(passed.type(), part->execution);
      if (gives != nullptr && *gives == Selected::kIndices) {
        AppendIndices(passed, first, bytes);
      } else {
        bytes.append(reinterpret_cast<const char*>(passed.bytes().data()), passed.bytes().size());
      }
      return options.limit && bytes.size() / SizeOf(type) >= *options.limit ? has_enough
                                                                            : absl::OkStatus();
    });
  };
  const absl::Status status = chunks->ForEach(SampleChunks::Cut::kLong, settings, select);
  if (status != has_enough) PRIMD_RETURN_IF_ERROR(status);
  const uint64_t count =
      std::min<uint64_t>(bytes.size() / SizeOf(type), options.limit.value_or(bytes.size()));
  bytes.resize(count * SizeOf(type));
  PRIMD_ASSIGN_OR_RETURN(Output output, Place(core, HostArray(type, {count}, std::move(bytes)),
                                              options.output_to, settings));
  return SelectResult{std::move(output), std::move(execution)};
}

}  // namespace primd::internal
