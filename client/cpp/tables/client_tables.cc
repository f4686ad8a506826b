// The client's calls on tables and their columns.

#include <utility>

#include "client/cpp/chunking/transfers.h"
#include "client/cpp/tables/arrow_output.h"
#include "client/cpp/tables/column_bins.h"
#include "client/cpp/tables/comparisons.h"
#include "client/cpp/tables/labels.h"
#include "client/cpp/tables/upload.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/operands.h"
#include "primd/client.h"

namespace primd {
namespace {

using internal::CallSettings;
using internal::Job;

absl::StatusOr<Table> TakeRows(const Job& job, const Table& table, const Operand& indices) {
  std::vector<Column> columns = table.columns();
  const NewArray beside{.near = table.array()};
  size_t taken = 0;
  PRIMD_RETURN_IF_ERROR(InFewestRuns(
      job, columns.size(),
      [&](Run& run, size_t index) {
        run.Memcpy(columns[index].values, Items{indices}, {.output_to = beside});
      },
      [&](RunResult& done) {
        for (const auto& step : done.steps)
          columns[taken++].values = std::get<MemcpyResult>(step).output.array();
      }));
  return JoinColumns(job, columns, table.metadata());
}

}  // namespace

absl::StatusOr<Table> Client::PutTable(Owned<ArrowArrayStream> stream, const TableOptions& options,
                                       const CallOptions& call) const {
  return internal::PutTable({*core_, CallSettings(call)}, *stream, options);
}

absl::StatusOr<Table> Client::PutTable(const std::vector<NewColumn>& columns, const NewArray& where,
                                       const CallOptions& call) const {
  return internal::PutTable({*core_, CallSettings(call)}, columns, where);
}

absl::StatusOr<Table> Client::OpenTable(const std::string& name, const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const Array array, Open(name, call));
  return Table::Of(array);
}

absl::StatusOr<Table> Client::TakeRows(const Table& table, const Operand& indices,
                                       const CallOptions& call) const {
  const Job job{*core_, CallSettings(call)};
  PRIMD_ASSIGN_OR_RETURN(const auto reader, internal::Access::ReaderOf(indices));
  if (!reader) return primd::TakeRows(job, table, indices);
  PRIMD_ASSIGN_OR_RETURN(const Array resident,
                         internal::Put(*core_, *reader, {.near = table.array()}, job.settings));
  return primd::TakeRows(job, table, resident);
}

absl::StatusOr<Table> Client::SelectRows(const Table& table, SelectOptions options,
                                         const CallOptions& call) const {
  bool fits = true;
  internal::ForEachColumn(options, [&](const Operand& column) {
    fits &= internal::Measure(column).count == table.rows();
  });
  if (!fits) {
    return internal::Refusal(
        absl::StatusCode::kInvalidArgument, "INVALID_SHAPE",
        "a mask, and a filter's columns, must have one element for each of the table's " +
            std::to_string(table.rows()) + " rows");
  }
  const Job job{*core_, CallSettings(call)};
  options.output_to = NewArray{.near = table.array()};
  PRIMD_ASSIGN_OR_RETURN(const SelectResult rows,
                         job.Do(SelectSource(Selected::kIndices), options));
  return primd::TakeRows(job, table, rows.output);
}

absl::StatusOr<std::vector<HistogramResult>> Client::Crossfilter(const Table& table,
                                                                 const std::vector<View>& views,
                                                                 const NamedFilters& where,
                                                                 const CallOptions& call) const {
  return internal::Crossfilter({*core_, CallSettings(call)}, table, views, where);
}

absl::StatusOr<Filter> Client::Between(const Array& column, const ScalarRange& range,
                                       const CallOptions& call) const {
  return internal::Between({*core_, CallSettings(call)}, column, range);
}

absl::StatusOr<Filter> Client::Among(const Array& column, const std::vector<Scalar>& values,
                                     const CallOptions& call) const {
  return internal::Among({*core_, CallSettings(call)}, column, values);
}

absl::StatusOr<Bins> Client::BinsOf(const Array& column, const ColumnBins& bins,
                                    const CallOptions& call) const {
  return internal::BinsOf({*core_, CallSettings(call)}, column, bins);
}

absl::StatusOr<LabelList> Client::Labels(const Array& column, const std::optional<Operand>& codes,
                                         const CallOptions& call) const {
  if (column.logical() == nullptr || !column.logical()->labels)
    return internal::WrongType("the column has no labels");
  const Job job{*core_, CallSettings(call)};
  if (codes) return LabelsAt(job, column, *codes);
  PRIMD_ASSIGN_OR_RETURN(const auto all, AllLabels(job, column));
  return *all;
}

absl::StatusOr<Owned<ArrowArray>> Client::ReadArrow(const Array& column,
                                                    const CallOptions& call) const {
  return internal::ReadArrow({*core_, CallSettings(call)}, column);
}

absl::StatusOr<Owned<ArrowArray>> Client::ReadArrow(const Table& table,
                                                    const CallOptions& call) const {
  return internal::ReadArrow({*core_, CallSettings(call)}, table);
}

}  // namespace primd
