#include <utility>

#include "base/status_macros.h"
#include "server/ops/memcpy/memcpy.h"
#include "server/protocol/fields.h"
#include "server/protocol/translator.h"

namespace primd::protocol {

absl::StatusOr<plan::ByteRanges> Translator::ToRanges(const v1::ByteRanges& ranges) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(ranges, "ranges"));
  plan::ByteRanges made;
  PRIMD_ASSIGN_OR_RETURN(
      made.source_offsets,
      ToOperand(ranges.has_source_offsets(), ranges.source_offsets(), "ranges.source_offsets"));
  PRIMD_ASSIGN_OR_RETURN(made.sizes, ToOperand(ranges.has_sizes(), ranges.sizes(), "ranges.sizes"));
  return made;
}

absl::StatusOr<plan::Items> Translator::ToItems(const v1::Items& items) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(items, "items"));
  plan::Items made;
  PRIMD_ASSIGN_OR_RETURN(made.indices,
                         ToOptionalOperand(items.has_indices(), items.indices(), "items.indices"));
  PRIMD_ASSIGN_OR_RETURN(
      made.destination_indices,
      ToOptionalOperand(items.has_destination_indices(), items.destination_indices(),
                        "items.destination_indices"));
  if (items.has_item_bytes()) made.item_bytes = items.item_bytes();
  return made;
}

absl::StatusOr<plan::RaggedRows> Translator::ToRows(const v1::RaggedRows& rows) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(rows, "rows"));
  plan::RaggedRows made;
  PRIMD_ASSIGN_OR_RETURN(made.offsets,
                         ToOperand(rows.has_offsets(), rows.offsets(), "rows.offsets"));
  PRIMD_ASSIGN_OR_RETURN(made.indices,
                         ToOperand(rows.has_indices(), rows.indices(), "rows.indices"));
  return made;
}

absl::Status Translator::Translate(const v1::MemcpyRequest& request, v1::MemcpyResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  plan::Memcpy::Arguments arguments;
  PRIMD_ASSIGN_OR_RETURN(arguments.source,
                         ToColumn(request.has_source(), request.source(), "source"));
  if (request.has_ranges()) {
    PRIMD_ASSIGN_OR_RETURN(arguments.selection, ToRanges(request.ranges()));
  } else if (request.has_items()) {
    PRIMD_ASSIGN_OR_RETURN(arguments.selection, ToItems(request.items()));
  } else if (request.has_rows()) {
    PRIMD_ASSIGN_OR_RETURN(arguments.selection, ToRows(request.rows()));
  } else {
    return Missing("ranges, items or rows");
  }
  PRIMD_ASSIGN_OR_RETURN(arguments.destination_offsets,
                         ToOptionalOperand(request.has_destination_offsets(),
                                           request.destination_offsets(), "destination_offsets"));
  PRIMD_ASSIGN_OR_RETURN(
      arguments.destination,
      ToOptionalOperand(request.has_destination(), request.destination(), "destination"));
  PRIMD_ASSIGN_OR_RETURN(arguments.result_type, ToType(request.result_type(), "result_type"));
  PRIMD_ASSIGN_OR_RETURN(arguments.offsets_type, ToType(request.offsets_type(), "offsets_type"));

  arguments.unique = request.unique();

  const plan::Form form = arguments.source.form;
  const bool in_place =
      arguments.destination && (*arguments.destination)->buffer.InPlace().on_device;
  PRIMD_ASSIGN_OR_RETURN(arguments.output_to,
                         ToPlacement(request.output_to(), "output_to", form, in_place));
  PRIMD_ASSIGN_OR_RETURN(arguments.offsets_to, ToPlacement(request.offsets_to(), "offsets_to", form,
                                                           !request.has_rows()));
  PRIMD_ASSIGN_OR_RETURN(const plan::Memcpy* memcpy, plan_.Add<plan::Memcpy>(std::move(arguments)));

  Show(*memcpy->results()[0], [&response] { return response.mutable_output(); });
  if (request.has_rows())
    Show(*memcpy->results()[1], [&response] { return response.mutable_offsets(); });
  return absl::OkStatus();
}

}  // namespace primd::protocol
