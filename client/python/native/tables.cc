// The requests of tables and their columns.

#include <chrono>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/python/native/capsules.h"
#include "client/python/native/step.h"

namespace primd::python {
namespace {

template <typename T>
T ValueOf(absl::StatusOr<T> outcome) {
  RaiseIfError(outcome.status());
  return *std::move(outcome);
}

Table ToTable(const Array& array) { return ValueOf(Table::Of(array)); }

absl::StatusOr<Answer> AsArray(const absl::StatusOr<Table>& table) {
  if (!table.ok()) return table.status();
  return table->array();
}

class PutStream final : public Request {
 public:
  PutStream(nb::handle connection, nb::handle capsule, std::optional<uint64_t> rows, NewArray where)
      : Request(connection),
        stream_(*InCapsule<ArrowArrayStream>(capsule)),
        options_{std::move(where), rows} {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return AsArray(client.PutTable(std::move(stream_), options_, call));
  }

 private:
  mutable Owned<ArrowArrayStream> stream_;
  TableOptions options_;
};

// Each column is a View, a capsule with a stream, a pair of capsules, or a HostColumn of inputs.py.
class PutColumns final : public Request {
 public:
  PutColumns(nb::handle connection, nb::dict columns, NewArray where)
      : Request(connection), given_(std::move(columns)), where_(std::move(where)) {
    for (const auto [name, column] : given_)
      columns_.push_back({nb::cast<std::string>(name), ToSource(column)});
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return AsArray(client.PutTable(columns_, where_, call));
  }

 private:
  decltype(NewColumn::source) ToSource(nb::handle column) {
    if (nb::isinstance<Array>(column)) return nb::cast<Array>(column);
    if (nb::isinstance<nb::capsule>(column)) return InCapsule<ArrowArrayStream>(column);
    if (nb::isinstance<nb::tuple>(column))
      return ArrowColumn{InCapsule<ArrowSchema>(column[0]), InCapsule<ArrowArray>(column[1])};
    return HostColumn{ToOperand(Attribute(column, "values")), Field<std::string>(column, "format"),
                      ToOptionalOperand(Attribute(column, "nulls")),
                      ToOptionalOperand(Attribute(column, "text"))};
  }

  nb::dict given_;
  std::vector<NewColumn> columns_;
  NewArray where_;
};

class TakeRows final : public Request {
 public:
  TakeRows(nb::handle connection, const Array& table, nb::handle indices)
      : Request(connection), table_(ToTable(table)), indices_(ToOperand(indices)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return AsArray(client.TakeRows(table_, indices_, call));
  }

 private:
  Table table_;
  Operand indices_;
};

class SelectRows final : public Step {
 public:
  SelectRows(nb::handle connection, const Array& table, nb::handle step)
      : Step(connection),
        table_(ToTable(table)),
        options_{ToOptionalOperand(Attribute(step, "mask")), ToFilter(Attribute(step, "where")),
                 Field<std::optional<uint64_t>>(step, "limit")} {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return AsArray(client.SelectRows(table_, options_, call));
  }

 private:
  Table table_;
  SelectOptions options_;
};

// Gives the counts, the flow and the edges of each view.
class Crossfilter final : public Step {
 public:
  Crossfilter(nb::handle connection, const Array& table, const nb::dict& axes,
              const nb::dict& where)
      : Step(connection), table_(ToTable(table)) {
    for (const auto [name, axis] : axes)
      views_.push_back({nb::cast<std::string>(name), ToBins(axis)});
    for (const auto [name, tree] : where) {
      if (std::optional<Filter> filter = ToFilter(tree))
        where_.emplace_back(nb::cast<std::string>(name), *std::move(filter));
    }
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Crossfilter(table_, views_, where_, call);
  }
  nb::object Result(Answer answer) const override {
    nb::list all;
    for (HistogramResult& one : std::get<std::vector<HistogramResult>>(answer)) {
      all.append(nb::make_tuple(ToPython(std::move(one.counts)), ToPython(std::move(one.flow)),
                                ToPython(std::move(one.edges)), one.open_end));
    }
    return all;
  }

 private:
  Table table_;
  std::vector<View> views_;
  NamedFilters where_;
};

// Gives the edges, in the column's unit, and whether the last bin is open.
class TimeEdges final : public Step {
 public:
  TimeEdges(nb::handle connection, Array column, nb::handle bins)
      : Step(connection),
        column_(std::move(column)),
        bins_{Field<uint64_t>(bins, "count"), Field<std::vector<Scalar>>(bins, "edges"),
              Field<bool>(bins, "open_end"), ToOptionalOperand(Attribute(bins, "mask")),
              ToFilter(Attribute(bins, "where"))} {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.BinsOf(column_, bins_, call);
  }
  nb::object Result(Answer answer) const override {
    const Bins& bins = std::get<Bins>(answer);
    const std::span<const std::byte> edges =
        bins.edges ? bins.edges->bytes() : std::span<const std::byte>();
    return nb::make_tuple(nb::bytes(edges.data(), edges.size()), bins.open_end);
  }

 private:
  Array column_;
  ColumnBins bins_;
};

// Gives their offsets and their bytes.
class Labels final : public Request {
 public:
  Labels(nb::handle connection, Array column, nb::handle codes)
      : Request(connection), column_(std::move(column)), codes_(ToOptionalOperand(codes)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Labels(column_, codes_, call);
  }
  nb::object Result(Answer answer) const override {
    auto& [offsets, bytes] = std::get<LabelList>(answer);
    return nb::make_tuple(ToPython(Output(std::move(offsets))),
                          nb::bytes(bytes.bytes().data(), bytes.size()));
  }

 private:
  Array column_;
  std::optional<Operand> codes_;
};

// Its reader may call it on any thread, with or without the GIL, and after the client has closed.
nb::capsule StreamCapsule(const Connection& connection, const Array& table) {
  CallOptions call{.stop = connection.closing()};
  if (std::isfinite(connection.timeout())) {
    call.timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(
        std::chrono::duration<double>(std::min(connection.timeout(), kLongestWaitSeconds)));
  }
  const auto read = [weak = std::weak_ptr(connection.client()), call](const Table& batch) {
    const std::shared_ptr<const Client> client = weak.lock();
    return client != nullptr ? client->ReadArrow(batch, call)
                             : absl::CancelledError("the client is closed");
  };
  return ToCapsule(StreamOf(ToTable(table), read));
}

nb::dict ColumnsOf(const Array& table) {
  const nb::dict columns;
  for (Column& column : ToTable(table).columns())
    columns[nb::cast(column.name)] = std::move(column.values);
  return columns;
}

}  // namespace

void BindTables(nb::module_& module, nb::class_<Connection>& connection) {
  using Bound = std::optional<Scalar>;
  const nb::class_<Filter> filter(module, "ReadyFilter");
  module.def("columns_of", &ColumnsOf).def("arrow_schema", [](const Array& array) {
    return ToCapsule(ValueOf(array.is_table() ? SchemaOf(ToTable(array)) : SchemaOf(array)));
  });
  connection
      .def("put_stream", &Make<PutStream, nb::handle, std::optional<uint64_t>, NewArray>, nb::arg(),
           nb::arg().none(), nb::arg())
      .def("put_columns", &Make<PutColumns, nb::dict, NewArray>)
      .def("take_rows", &Make<TakeRows, Array, nb::handle>)
      .def("select_rows", &Make<SelectRows, Array, nb::handle>)
      .def("crossfilter", &Make<Crossfilter, Array, nb::dict, nb::dict>)
      .def("time_edges", &Make<TimeEdges, Array, nb::handle>)
      .def("labels", &Make<Labels, Array, nb::handle>, nb::arg(), nb::arg().none())
      .def("arrow_stream", &StreamCapsule)
      .def("read_arrow", Asking<Array>([](auto& client, auto& call, auto& column) {
             return client.ReadArrow(column, call);
           }))
      .def("among", Asking<Array, std::vector<Scalar>>(
                        [](auto& client, auto& call, auto& column, auto& values) {
                          return client.Among(column, values, call);
                        }))
      .def("between",
           Asking<Array, Bound, Bound, bool, bool>(
               [](auto& client, auto& call, auto& column, auto&... range) {
                 return client.Between(column, {range...}, call);
               }),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace primd::python
