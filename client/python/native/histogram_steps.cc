// The requests of histograms and accumulators.

#include <array>
#include <string>
#include <utility>

#include "client/python/native/step.h"

namespace primd::python {
namespace {

using Id = std::pair<std::string, uint64_t>;

constexpr auto kHistogramResults = std::to_array<Named<HistogramOptions, HistogramResult>>({
    {"counts", &HistogramOptions::counts_to, &HistogramResult::counts},
    {"flow", &HistogramOptions::flow_to, &HistogramResult::flow},
    {"edges", &HistogramOptions::edges_to, &HistogramResult::edges},
    {"y_edges", &HistogramOptions::y_edges_to, &HistogramResult::y_edges},
    {"squares", &HistogramOptions::squares_to, &HistogramResult::squares},
    {"flow_squares", &HistogramOptions::flow_squares_to, &HistogramResult::flow_squares},
    {"statistic", &HistogramOptions::statistic_to, &HistogramResult::statistic},
});

nb::str MoreEdges(size_t index) { return nb::str(HistogramStep().MoreEdges(index).field.c_str()); }

FillOptions ToFillOptions(const std::optional<Id>& id) {
  return {id ? std::optional(FillId{id->first, id->second}) : std::nullopt};
}

class SamplesStep : public Step {
 protected:
  using Step::Step;

  Samples ToSamples(nb::handle given) {
    const nb::object axes = Attribute(given, "axes");
    Samples samples{.x = ToOperand(axes[0]),
                    .weights = ToOptionalOperand(Attribute(given, "weights")),
                    .mask = ToOptionalOperand(Attribute(given, "mask")),
                    .filter = ToFilter(Attribute(given, "where")),
                    .values = ToOptionalOperand(Attribute(given, "values"))};
    if (nb::len(axes) > 1) samples.y = ToOperand(axes[1]);
    for (size_t i = 2; i < nb::len(axes); ++i) samples.more.push_back(ToOperand(axes[i]));
    if (const nb::object channels = Attribute(given, "channels"); !channels.is_none()) {
      samples.channels = {Field<uint32_t>(channels, "per_pixel"),
                          Field<std::vector<uint32_t>>(channels, "selected")};
    }
    if (const nb::object region = Attribute(given, "region"); !region.is_none()) {
      samples.region = {Field<uint64_t>(region, "offset"), Field<uint64_t>(region, "columns"),
                        Field<uint64_t>(region, "rows"),   Field<uint64_t>(region, "row_stride"),
                        Field<uint64_t>(region, "frames"), Field<uint64_t>(region, "frame_stride")};
    }
    const auto count = Field<std::optional<uint64_t>>(given, "segments");
    std::optional<Operand> offsets = ToOptionalOperand(Attribute(given, "offsets"));
    if (count || offsets) {
      samples.segments = {count.value_or(0), std::move(offsets),
                          Field<std::optional<uint64_t>>(given, "first_segment")};
    }
    return samples;
  }

  Axes ToAxes(nb::handle given) {
    Axes axes{nb::len(given) == 0 ? Bins() : ToBins(given[0])};
    if (nb::len(given) > 1) axes.y = ToBins(given[1]);
    for (size_t i = 2; i < nb::len(given); ++i) axes.more.push_back(ToBins(given[i]));
    return axes;
  }
};

class Count final : public SamplesStep {
 public:
  Count(nb::handle connection, nb::handle step, const nb::dict& places, nb::handle chain)
      : SamplesStep(connection, chain),
        samples_(ToSamples(Attribute(step, "samples"))),
        axes_(ToAxes(Attribute(step, "axes"))) {
    SetPlaces(kHistogramResults, places, options_);
    for (size_t i = 0; i < axes_.more.size(); ++i) {
      const nb::str name = MoreEdges(i);
      options_.more_edges_to.push_back(places.contains(name) ? ToPlacement(places[name])
                                                             : Placement());
    }
    options_.skip_squares = Field<bool>(step, "skip_squares");
    options_.flow_bins = Field<bool>(step, "flow_bins");
    if (const auto kind = Field<std::optional<int>>(step, "statistic"))
      options_.statistic = static_cast<Statistic>(*kind);
  }

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Histogram(samples_, axes_, options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.HistogramAsync(samples_, axes_, options_, done, call);
  }
  void AddTo(Run& run) const override { run.Histogram(samples_, axes_, options_); }

  nb::object Result(Answer answer) const override {
    auto& result = std::get<HistogramResult>(answer);
    nb::dict made = NewResults(kHistogramResults, options_, result);
    for (size_t i = 0; i < result.more_edges.size(); ++i) {
      if (IsNew(options_.more_edges_to[i]))
        made[MoreEdges(i)] = ToPython(std::move(result.more_edges[i]));
    }
    return made;
  }

 private:
  Samples samples_;
  Axes axes_;
  HistogramOptions options_;
};

// Makes an accumulator from a first count.
class FirstCount final : public SamplesStep {
 public:
  FirstCount(nb::handle connection, nb::handle step, NewArray where)
      : SamplesStep(connection),
        samples_(ToSamples(Attribute(step, "samples"))),
        axes_(ToAxes(Attribute(step, "axes"))),
        where_(std::move(where)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.CreateAccumulator(samples_, axes_, where_, call);
  }

 private:
  Samples samples_;
  Axes axes_;
  NewArray where_;
};

// Of samples, or of another accumulator.
class Fill final : public SamplesStep {
 public:
  Fill(nb::handle connection, nb::handle step, const nb::dict& /*places*/, nb::handle chain)
      : SamplesStep(connection, chain),
        accumulator_(nb::cast<Array>(Attribute(step, "accumulator"))),
        addition_(ToAddition(Attribute(step, "addition"))),
        options_(ToFillOptions(Field<std::optional<Id>>(step, "fill_id"))) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    const auto* other = std::get_if<Array>(&addition_);
    return other != nullptr ? client.Merge(accumulator_, *other, options_, call)
                            : client.Fill(accumulator_, samples(), options_, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    const auto* other = std::get_if<Array>(&addition_);
    other != nullptr ? client.MergeAsync(accumulator_, *other, options_, done, call)
                     : client.FillAsync(accumulator_, samples(), options_, done, call);
  }
  void AddTo(Run& run) const override { run.Fill(accumulator_, samples(), options_); }

  nb::object Result(Answer answer) const override {
    nb::dict made;
    made["added"] = !std::get<FillResult>(answer).repeated;
    return made;
  }

 private:
  std::variant<Samples, Array> ToAddition(nb::handle given) {
    if (nb::isinstance<Array>(given)) return nb::cast<Array>(given);
    return ToSamples(given);
  }
  const Samples& samples() const { return std::get<Samples>(addition_); }

  Array accumulator_;
  std::variant<Samples, Array> addition_;
  FillOptions options_;
};

// Gives all the results that the accumulator has.
class Snapshot final : public Request {
 public:
  Snapshot(nb::handle connection, Array accumulator)
      : Request(connection), accumulator_(std::move(accumulator)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Snapshot(accumulator_, kAll, call);
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.SnapshotAsync(accumulator_, kAll, done, call);
  }

  nb::object Result(Answer answer) const override {
    auto& result = std::get<HistogramResult>(answer);
    nb::dict made;
    for (const auto& named : kHistogramResults) {
      Output& output = result.*named.output;
      // No result of a histogram is of bytes, but one that it lacks.
      if (output.host().type() != ElementType::kU8 || output.host().size() != 0)
        made[named.name] = ToPython(std::move(output));
    }
    std::vector<bool> open_ends = {result.open_end};
    if (made.contains("y_edges")) open_ends.push_back(result.y_open_end);
    for (size_t i = 0; i < result.more_edges.size(); ++i) {
      made[MoreEdges(i)] = ToPython(std::move(result.more_edges[i]));
      open_ends.push_back(result.more_open_ends[i]);
    }
    made["open_ends"] = open_ends;
    made["flow_bins"] = result.flow_bins;
    return made;
  }

 private:
  static inline const HistogramOptions kAll{.return_edges = true, .flow_bins = true};

  Array accumulator_;
};

// Of a list of the counts, the flow, and the squares of both or None.
class AddContents final : public Request {
 public:
  AddContents(nb::handle connection, Array accumulator, const nb::list& sums,
              const std::optional<Id>& id)
      : Request(connection),
        accumulator_(std::move(accumulator)),
        contents_{ToOperand(sums[0]), ToOperand(sums[1]), ToOptionalOperand(sums[2]),
                  ToOptionalOperand(sums[3])},
        options_(ToFillOptions(id)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Add(accumulator_, contents_, options_, call);
  }
  nb::object Result(Answer answer) const override {
    return nb::bool_(!std::get<FillResult>(answer).repeated);
  }

 private:
  Array accumulator_;
  HistogramContents contents_;
  FillOptions options_;
};

}  // namespace

Bins Step::ToBins(nb::handle axis) {
  Bins bins{.count = Field<uint64_t>(axis, "count"),
            .range_of = ToOptionalOperand(Attribute(axis, "range_of")),
            .edges = ToOptionalOperand(Attribute(axis, "edges")),
            .open_end = Field<bool>(axis, "open_end"),
            .f64_edges = Field<bool>(axis, "f64_edges"),
            .skip_nan = Field<bool>(axis, "skip_nan"),
            .logarithmic = Field<bool>(axis, "logarithmic"),
            .f64_steps = Field<bool>(axis, "f64_steps")};
  if (const auto range = Field<std::optional<std::pair<Number, Number>>>(axis, "range"))
    bins.range = {range->first, range->second};
  if (const auto least = Field<std::optional<uint64_t>>(axis, "min_integers"))
    bins.integers = {*least};
  return bins;
}

void BindHistogramSteps(nb::class_<Connection>& connection) {
  BindStep<Count>(connection, "count");
  BindStep<Fill>(connection, "fill");
  connection.def("accumulator", &Make<FirstCount, nb::handle, NewArray>);
  connection.def("snapshot", &Make<Snapshot, Array>);
  connection.def("add", &Make<AddContents, Array, nb::list, std::optional<Id>>,
                 nb::arg("accumulator"), nb::arg("sums"), nb::arg("fill_id").none());
}

}  // namespace primd::python
