#include <algorithm>
#include <utility>
#include <variant>

#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

bool InPlace(const MemcpyOptions& options) {
  return options.destination && IsOnServer(*options.destination);
}

// How many bytes ranges and rows have shows only in their columns. Those of a source that is sent
// are taken to be about all of it, and those of any other to be few.
uint64_t LikelyOutputBytes(const Operand& source, const CopySelection& selection,
                           const MemcpyOptions& options) {
  if (options.destination) return Measure(*options.destination).bytes;
  const OperandSize all = Measure(source);
  const auto* items = std::get_if<Items>(&selection.kind);
  if (items == nullptr) return IsOnServer(source) ? 0 : all.bytes;
  if (!items->indices) return all.bytes;
  return Measure(*items->indices).count *
         items->item_bytes.value_or(all.bytes / std::max<uint64_t>(all.length, 1));
}

}  // namespace

void Exchange::Set(const CopySelection& selection, v1::MemcpyRequest& request) {
  if (const auto* ranges = std::get_if<ByteRanges>(&selection.kind)) {
    Set(ranges->source_offsets, *request.mutable_ranges()->mutable_source_offsets(), Way::kAny);
    Set(ranges->sizes, *request.mutable_ranges()->mutable_sizes(), Way::kAny);
  } else if (const auto* rows = std::get_if<RaggedRows>(&selection.kind)) {
    Set(rows->offsets, *request.mutable_rows()->mutable_offsets(), Way::kAny);
    Set(rows->indices, *request.mutable_rows()->mutable_indices(), Way::kAny);
  } else {
    const auto& items = std::get<Items>(selection.kind);
    v1::Items& message = *request.mutable_items();
    if (items.indices) Set(*items.indices, *message.mutable_indices(), Way::kAny);
    if (items.destination_indices)
      Set(*items.destination_indices, *message.mutable_destination_indices(), Way::kAny);
    if (items.item_bytes) message.set_item_bytes(*items.item_bytes);
  }
}

void Exchange::Set(const Operand& source, const CopySelection& selection,
                   const MemcpyOptions& options, v1::MemcpyRequest& request) {
  Set(source, *request.mutable_source(), Way::kAny);
  Set(selection, request);
  if (options.destination_offsets)
    Set(*options.destination_offsets, *request.mutable_destination_offsets(), Way::kAny);
  if (options.destination) {
    Set(*options.destination, *request.mutable_destination());
    if (Access::As<SharedArray>(*options.destination) != nullptr) shared_.back().written = true;
    changes_arrays_ |= Access::As<Array>(*options.destination) != nullptr;
  }
  request.set_result_type(ToProto(options.result_type));
  request.set_unique(options.unique);
  request.set_offsets_type(ToProto(options.offsets_type));
  Set(Resolved(options.output_to, !InPlace(options)), LikelyOutputBytes(source, selection, options),
      *request.mutable_output_to());
  Set(Resolved(options.offsets_to, request.has_rows()), *request.mutable_offsets_to());
}

absl::StatusOr<MemcpyResult> Exchange::Take(v1::MemcpyResponse& response,
                                            const MemcpyOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Output output, Take(*response.mutable_output(),
                                             Resolved(options.output_to, !InPlace(options))));
  PRIMD_ASSIGN_OR_RETURN(Output offsets,
                         Take(*response.mutable_offsets(), Resolved(options.offsets_to)));
  return MemcpyResult{std::move(output), ToExecution(response.execution()), std::move(offsets)};
}

}  // namespace primd::internal
