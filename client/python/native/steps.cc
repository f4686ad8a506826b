// The requests of scans, copies, selections, quantiles and chains.

#include <array>
#include <string>
#include <utility>

#include "client/python/native/step.h"

namespace primd::python {
namespace {

std::optional<ElementType> ToOptionalType(nb::handle dtype) {
  return dtype.is_none() ? std::nullopt : std::optional(ToElementType(dtype));
}

constexpr auto kScanResults = std::to_array<Named<ScanOptions, ScanResult>>({
    {"output", &ScanOptions::output_to, &ScanResult::output},
    {"total", &ScanOptions::total_to, &ScanResult::total},
});
constexpr auto kCopyResults = std::to_array<Named<MemcpyOptions, MemcpyResult>>({
    {"output", &MemcpyOptions::output_to, &MemcpyResult::output},
    {"offsets", &MemcpyOptions::offsets_to, &MemcpyResult::offsets},
});

constexpr auto kSelectResults = std::to_array<Named<SelectOptions, SelectResult>>({
    {"output", &SelectOptions::output_to, &SelectResult::output},
});
constexpr auto kQuantileResults = std::to_array<Named<QuantileOptions, QuantileResult>>({
    {"output", &QuantileOptions::output_to, &QuantileResult::output},
});

class Scan final : public Step {
 public:
  Scan(nb::handle connection, nb::handle step, const nb::dict& places, nb::handle chain)
      : Step(connection, chain),
        input_(ToOperand(Attribute(step, "input"))),
        options_{.op = static_cast<ScanOp>(Field<int>(step, "op")),
                 .exclusive = Field<bool>(step, "exclusive"),
                 .result_type = ToOptionalType(Attribute(step, "dtype")),
                 .reverse = Field<bool>(step, "reverse"),
                 .skip_nan = Field<bool>(step, "skip_nan"),
                 .initial = Field<std::optional<Number>>(step, "initial"),
                 .offsets = ToOptionalOperand(Attribute(step, "offsets")),
                 .keys = ToOptionalOperand(Attribute(step, "keys")),
                 .axis = Field<std::optional<int32_t>>(step, "axis"),
                 .include_total = Field<bool>(step, "include_total")} {
    if (const nb::object carry = Attribute(step, "carry"); !carry.is_none()) {
      const auto state = Field<nb::bytes>(carry, "_state");
      options_.carry.assign(state.c_str(), state.size());
      options_.return_carry = true;
    }
    SetPlaces(kScanResults, places, options_);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Scan(input_, options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.ScanAsync(input_, options_, done, call);
  }
  void AddTo(Run& run) const override { run.Scan(input_, options_); }

  nb::object Result(Answer answer) const override {
    auto& result = std::get<ScanResult>(answer);
    nb::dict made = NewResults(kScanResults, options_, result);
    if (options_.return_carry) made["carry"] = nb::bytes(result.carry.data(), result.carry.size());
    return made;
  }

 private:
  Operand input_;
  ScanOptions options_;
};

class Copy final : public Step {
 public:
  Copy(nb::handle connection, nb::handle step, const nb::dict& places, nb::handle chain)
      : Step(connection, chain),
        source_(ToOperand(Attribute(step, "source"))),
        selection_(ToSelection(Attribute(step, "selection"))),
        options_{.destination_offsets = ToOptionalOperand(Attribute(step, "destination_offsets")),
                 .destination = ToOptionalOperand(Attribute(step, "destination")),
                 .result_type = ToOptionalType(Attribute(step, "dtype")),
                 .offsets_type = ToOptionalType(Attribute(step, "offsets_dtype")),
                 .unique = Field<bool>(step, "unique")} {
    SetPlaces(kCopyResults, places, options_);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Memcpy(source_, selection_, options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.MemcpyAsync(source_, selection_, options_, done, call);
  }
  void AddTo(Run& run) const override { run.Memcpy(source_, selection_, options_); }

  nb::object Result(Answer answer) const override {
    return NewResults(kCopyResults, options_, std::get<MemcpyResult>(answer));
  }

 private:
  CopySelection ToSelection(nb::handle given) {
    const auto indices = [&](nb::handle chosen) {
      return chosen.is_none() ? std::nullopt : ToOptionalOperand(Attribute(chosen, "values"));
    };
    if (nb::hasattr(given, "sizes"))
      return ByteRanges{ToOperand(Attribute(given, "source_offsets")),
                        ToOperand(Attribute(given, "sizes"))};
    if (nb::hasattr(given, "offsets")) {
      return RaggedRows{ToOperand(Attribute(given, "offsets")),
                        ToOperand(Attribute(Attribute(given, "indices"), "values"))};
    }
    return Items{indices(Attribute(given, "indices")),
                 indices(Attribute(given, "destination_indices")),
                 Field<std::optional<uint64_t>>(given, "item_bytes")};
  }

  Operand source_;
  CopySelection selection_;
  MemcpyOptions options_;
};

class Select final : public Step {
 public:
  Select(nb::handle connection, nb::handle step, const nb::dict& places, nb::handle chain)
      : Step(connection, chain),
        source_(ToSource(Attribute(step, "source"))),
        options_{ToOptionalOperand(Attribute(step, "mask")), ToFilter(Attribute(step, "where")),
                 Field<std::optional<uint64_t>>(step, "limit")} {
    SetPlaces(kSelectResults, places, options_);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Select(source_, options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.SelectAsync(source_, options_, done, call);
  }
  void AddTo(Run& run) const override { run.Select(source_, options_); }

  nb::object Result(Answer answer) const override {
    return NewResults(kSelectResults, options_, std::get<SelectResult>(answer));
  }

 private:
  SelectSource ToSource(nb::handle given) {
    if (nb::isinstance<nb::int_>(given)) return static_cast<Selected>(nb::cast<int>(given));
    return ToOperand(given);
  }

  SelectSource source_;
  SelectOptions options_;
};

// Without operands.
QuantileOptions ToQuantiles(nb::handle step) {
  return {.q = Field<std::vector<double>>(step, "q"),
          .method = static_cast<QuantileMethod>(Field<int>(step, "method")),
          .rows = Field<std::optional<uint64_t>>(step, "rows"),
          .skip_nan = Field<bool>(step, "skip_nan"),
          .keep_type = Field<bool>(step, "keep_type")};
}

class Quantile final : public Step {
 public:
  Quantile(nb::handle connection, nb::handle step, const nb::dict& places, nb::handle chain)
      : Step(connection, chain),
        samples_(ToOperand(Attribute(step, "samples"))),
        options_(ToQuantiles(step)) {
    options_.mask = ToOptionalOperand(Attribute(step, "mask"));
    options_.filter = ToFilter(Attribute(step, "where"));
    SetPlaces(kQuantileResults, places, options_);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Quantile(samples_, options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.QuantileAsync(samples_, options_, done, call);
  }
  void AddTo(Run& run) const override { run.Quantile(samples_, options_); }

  nb::object Result(Answer answer) const override {
    return NewResults(kQuantileResults, options_, std::get<QuantileResult>(answer));
  }

 private:
  Operand samples_;
  QuantileOptions options_;
};

// Gives a list of its steps' results.
class Chain final : public Request {
 public:
  Chain(nb::handle connection, nb::tuple steps) : Request(connection), steps_(std::move(steps)) {
    for (size_t i = 0; i < steps_.size(); ++i) step(i).AddTo(run_);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Execute(run_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.ExecuteAsync(run_, done, call);
  }

  nb::object Result(Answer answer) const override {
    nb::list results;
    for (auto& result : std::get<RunResult>(answer).steps) {
      results.append(
          step(results.size())
              .Result(std::visit([](auto& its) { return Answer(std::move(its)); }, result)));
    }
    return results;
  }

 private:
  const Step& step(size_t index) const {
    return dynamic_cast<const Step&>(nb::cast<const Request&>(steps_[index]));
  }

  nb::tuple steps_;
  Run run_;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): _filters.py keeps them shallow.
std::optional<Filter> Step::ToFilter(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  if (const nb::object parts = Attribute(given, "parts"); nb::len(parts) != 0) {
    Filter::Group group{static_cast<Filter::Join>(Field<int>(given, "join")), {}};
    for (const nb::handle part : parts) {
      if (std::optional<Filter> filter = ToFilter(part)) group.parts.push_back(*std::move(filter));
    }
    return group;
  }
  if (const nb::object ready = Attribute(given, "ready"); !ready.is_none())
    return nb::cast<Filter>(ready);
  Operand column = ToOperand(Attribute(given, "column"));
  if (Field<bool>(given, "not_null")) return NotNullFilter{std::move(column)};
  if (const nb::object values = Attribute(given, "values"); !values.is_none())
    return SetFilter{std::move(column), ToOperand(values)};
  return RangeFilter{std::move(column),
                     Field<std::optional<Number>>(given, "lo"),
                     Field<std::optional<Number>>(given, "hi"),
                     Field<bool>(given, "lo_open"),
                     Field<bool>(given, "hi_open"),
                     Field<bool>(given, "exact")};
}

void BindSteps(nb::class_<Connection>& connection) {
  BindStep<Scan>(connection, "scan");
  BindStep<Copy>(connection, "copy");
  BindStep<Select>(connection, "select");
  BindStep<Quantile>(connection, "quantile");
  BindHistogramSteps(connection);
  connection.def("run", &Make<Chain, nb::tuple>);
}

void BindQuantileSearch(nb::module_& module, nb::class_<Connection>& connection) {
  using Counts = const std::vector<int64_t>&;
  nb::class_<QuantileSearch>(module, "QuantileSearch")
      .def("__init__",
           [](QuantileSearch* self, nb::handle step, uint64_t array_bytes) {
             new (self) QuantileSearch(ToElementType(Attribute(step, "samples").attr("dtype")),
                                       ToQuantiles(step), array_bytes);
           })
      .def_prop_ro("done", &QuantileSearch::done)
      .def("edges", [](const QuantileSearch& self) { return ToPython(Output(self.edges())); })
      .def("take",
           [](QuantileSearch& self, Counts counts, Counts flow) { self.Take(counts, flow); });
  connection.def("found", Asking<QuantileSearch>([](auto& client, auto& call, auto& search) {
                   return client.Quantile(search, call);
                 }));
}

}  // namespace primd::python
