#include "server/state/descriptions.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "server/plan/operand.h"

namespace primd::state {
namespace {

using kernels::ElementType;
using kernels::Keeps;

static_assert(static_cast<int>(Keeps::kCount) == format::KEEPS_COUNT &&
              static_cast<int>(Keeps::kSum) == format::KEEPS_SUM &&
              static_cast<int>(Keeps::kSumAndSquares) == format::KEEPS_SUM_AND_SQUARES);

absl::Status Senseless() { return absl::DataLossError("its record makes no sense"); }

absl::StatusOr<ElementType> TypeCalled(const std::string& name) {
  for (const ElementType type : kernels::kElementTypes) {
    if (name == NameOf(type)) return type;
  }
  return Senseless();
}

void Describe(const arrays::LogicalType& logical, format::LogicalType& record) {
  record.set_format(logical.format);
  if (logical.null_bits) record.set_null_bits(*logical.null_bits);
  if (!logical.labels) return;
  format::Labels& labels = *record.mutable_labels();
  labels.set_offsets(logical.labels->offsets->id);
  labels.set_bytes(logical.labels->bytes->id);
  labels.set_index_format(logical.labels->index_format);
  labels.set_ordered(logical.labels->ordered);
  labels.set_repeated(logical.labels->repeated);
}

void Describe(const arrays::Table& table, format::Table& record) {
  record.set_metadata(table.metadata());
  for (const arrays::Column& column : table.columns()) {
    format::Column& own = *record.add_columns();
    own.set_name(column.name);
    own.set_array(column.array->id);
    own.set_metadata(column.metadata);
    own.set_required(column.required);
    if (column.logical != nullptr) Describe(*column.logical, *own.mutable_logical());
  }
}

void Describe(const arrays::Binning& binning, uint32_t index, format::Axis& record) {
  const kernels::Axis& axis = binning.grid.axes[index];
  record.set_sample_type(NameOf(axis.sample_type));
  record.set_edge_type(NameOf(binning.edge_types[index]));
  record.set_open_end(binning.open_ends[index]);
  record.set_of_integers(axis.of_integers);
  record.set_logarithmic(axis.logarithmic);
  if (axis.has_null) record.set_null_key(axis.null_key);
  record.set_bins(axis.bins);
  record.set_reachable(axis.reachable);
  record.set_cells(axis.cells);
  record.set_origin(axis.origin);
  record.set_end(axis.end);
  record.set_scale(axis.scale);
  record.set_lead(axis.lead);
  record.set_margin(axis.margin);
}

void Describe(arrays::Accumulator& accumulator, format::Accumulator& record) {
  const arrays::Binning& binning = accumulator.binning;
  for (uint32_t axis = 0; axis < binning.grid.axis_count; ++axis)
    Describe(binning, axis, *record.add_axes());
  record.set_segments(binning.grid.segments);
  record.set_channels(binning.grid.channels);
  record.set_has_segments(binning.has_segments);
  record.set_has_channels(binning.has_channels);
  record.set_flow_bins(binning.grid.flow_bins);
  record.set_keeps(static_cast<format::Keeps>(binning.grid.keeps));
  record.set_fingerprint(accumulator.fingerprint);
  for (const arrays::FillLedger::Page& page : accumulator.ledger.Pages()) {
    format::Writer& writer = *record.add_writers();
    writer.set_name(page.writer);
    writer.set_least(page.least);
    for (const auto& [first, last] : page.runs) {
      format::Run& run = *writer.add_runs();
      run.set_first(first);
      run.set_last(last);
    }
  }
}

absl::StatusOr<std::shared_ptr<arrays::Array>> PartIn(const ArraysById& loaded, uint64_t id) {
  if (const auto found = loaded.find(id); found != loaded.end()) return found->second;
  return Senseless();
}

absl::StatusOr<std::shared_ptr<const arrays::LogicalType>> LogicalTypeIn(const auto& owner,
                                                                         const ArraysById& loaded) {
  if (!owner.has_logical()) return nullptr;
  const format::LogicalType& record = owner.logical();
  arrays::LogicalType logical{record.format()};
  if (record.has_null_bits()) logical.null_bits = record.null_bits();
  if (const format::Labels& labels = record.labels(); record.has_labels()) {
    PRIMD_ASSIGN_OR_RETURN(auto offsets, PartIn(loaded, labels.offsets()));
    PRIMD_ASSIGN_OR_RETURN(auto bytes, PartIn(loaded, labels.bytes()));
    logical.labels = {std::move(offsets), std::move(bytes), labels.index_format(), labels.ordered(),
                      labels.repeated()};
  }
  return std::make_shared<const arrays::LogicalType>(std::move(logical));
}

absl::StatusOr<std::unique_ptr<arrays::Table>> TableOf(const format::Table& record,
                                                       const ArraysById& loaded) {
  std::vector<arrays::Column> columns;
  for (const format::Column& own : record.columns()) {
    PRIMD_ASSIGN_OR_RETURN(auto array, PartIn(loaded, own.array()));
    PRIMD_ASSIGN_OR_RETURN(auto logical, LogicalTypeIn(own, loaded));
    columns.push_back(
        {own.name(), std::move(array), std::move(logical), own.metadata(), own.required()});
  }
  return arrays::Table::Of(std::move(columns), record.metadata());
}

absl::StatusOr<arrays::Binning> BinningOf(const format::Accumulator& record) {
  if (record.axes().empty() || std::cmp_greater(record.axes_size(), kMaxAxes) ||
      !format::Keeps_IsValid(record.keeps())) {
    return Senseless();
  }
  arrays::Binning binning{.grid = {.axis_count = static_cast<uint32_t>(record.axes_size()),
                                   .segments = record.segments(),
                                   .channels = record.channels(),
                                   .keeps = static_cast<Keeps>(record.keeps()),
                                   .flow_bins = record.flow_bins()},
                          .has_segments = record.has_segments(),
                          .has_channels = record.has_channels()};
  for (int index = 0; index < record.axes_size(); ++index) {
    const format::Axis& own = record.axes(index);
    PRIMD_ASSIGN_OR_RETURN(const ElementType sample_type, TypeCalled(own.sample_type()));
    PRIMD_ASSIGN_OR_RETURN(binning.edge_types[index], TypeCalled(own.edge_type()));
    binning.open_ends[index] = own.open_end();
    binning.grid.axes[index] = {.sample_type = sample_type,
                                .of_integers = own.of_integers(),
                                .logarithmic = own.logarithmic(),
                                .has_null = own.has_null_key(),
                                .bins = own.bins(),
                                .reachable = own.reachable(),
                                .cells = own.cells(),
                                .origin = own.origin(),
                                .end = own.end(),
                                .scale = own.scale(),
                                .lead = own.lead(),
                                .margin = own.margin(),
                                .null_key = own.null_key()};
  }
  return binning;
}

absl::StatusOr<std::unique_ptr<arrays::Accumulator>> AccumulatorOf(
    const format::Accumulator& record, arrays::FillLedger::Room room) {
  PRIMD_ASSIGN_OR_RETURN(const arrays::Binning binning, BinningOf(record));
  auto made = std::make_unique<arrays::Accumulator>(binning, record.fingerprint(), std::move(room));
  for (const format::Writer& writer : record.writers()) {
    arrays::FillLedger::Page page{writer.name(), writer.least()};
    for (const format::Run& run : writer.runs()) page.runs[run.first()] = run.last();
    PRIMD_RETURN_IF_ERROR(made->ledger.AddPage(std::move(page)));
  }
  return made;
}

std::shared_ptr<arrays::Array> EmptyArray(const format::Outline& outline, size_t device) {
  auto array = std::make_shared<arrays::Array>();
  array->type = TypeCalled(outline.type()).value_or(ElementType::kU8);
  array->shape.assign(outline.shape().begin(), outline.shape().end());
  array->device = device;
  array->restored = std::make_unique<arrays::Restored>(outline.instance_id());
  return array;
}

}  // namespace

format::Outline OutlineOf(const arrays::Array& array, const std::string& instance_id) {
  format::Outline outline;
  outline.set_instance_id(array.restored != nullptr ? array.restored->instance_id : instance_id);
  outline.set_type(NameOf(array.type));
  outline.mutable_shape()->Add(array.shape.begin(), array.shape.end());
  outline.set_device(array.device);
  return outline;
}

format::Array RecordOf(const arrays::Array& array, const std::string& instance_id) {
  format::Array record;
  record.set_id(array.id);
  *record.mutable_outline() = OutlineOf(array, instance_id);
  record.set_version(array.version);
  record.set_time_microseconds(absl::ToUnixMicros(absl::Now()));
  if (array.logical != nullptr) Describe(*array.logical, *record.mutable_logical());
  if (array.accumulator != nullptr) Describe(*array.accumulator, *record.mutable_accumulator());
  if (array.table != nullptr) Describe(*array.table, *record.mutable_table());
  return record;
}

std::shared_ptr<arrays::Array> LostArray(const format::Outline& outline, size_t device,
                                         const std::string& name, arrays::Loss loss,
                                         const std::string& cause) {
  std::shared_ptr<arrays::Array> array = EmptyArray(outline, device);
  array->condition = arrays::Condition::kLost;
  array->restored->loss = loss;
  array->restored->trouble = absl::StrCat(Quoted(name), " was lost when the daemon restarted (",
                                          cause, "); replace or delete the name");
  return array;
}

absl::StatusOr<std::shared_ptr<arrays::Array>> ArrayOf(const format::Array& record,
                                                       const ArraysById& loaded,
                                                       const tenants::Tenant& tenant,
                                                       arrays::Heap& heap) {
  PRIMD_RETURN_IF_ERROR(TypeCalled(record.outline().type()).status());
  std::shared_ptr<arrays::Array> array = EmptyArray(record.outline(), heap.device());
  array->id = record.id();
  array->version = record.version();
  PRIMD_ASSIGN_OR_RETURN(array->logical, LogicalTypeIn(record, loaded));
  if (record.has_table()) {
    PRIMD_ASSIGN_OR_RETURN(array->table, TableOf(record.table(), loaded));
    PRIMD_ASSIGN_OR_RETURN(array->table->room, heap.TakeRoom(tenant, *array->table));
    return array;
  }
  if (record.has_accumulator()) {
    PRIMD_ASSIGN_OR_RETURN(array->accumulator,
                           AccumulatorOf(record.accumulator(), heap.LedgerRoomFor(tenant)));
  }
  array->bytes = plan::Value{.type = array->type, .shape = array->shape}.bytes();
  PRIMD_ASSIGN_OR_RETURN(array->memory, heap.Allocate(tenant, array->MemoryBytes()));
  return array;
}

}  // namespace primd::state
