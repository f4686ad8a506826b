#include "client/cpp/types/operands.h"

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

// A longer Reader is meant not to be in memory at once.
constexpr uint64_t kMostCopiedReaderBytes = 64 << 20;

void DetachEach(std::initializer_list<std::optional<Operand>*> operands) {
  for (std::optional<Operand>* operand : operands) {
    if (*operand) Detach(**operand);
  }
}

void DetachColumns(auto& arguments) {
  ForEachColumn(arguments, [](Operand& column) { Detach(column); });
  if (!arguments.filter) return;
  ForEachCondition(*arguments.filter, [](auto& condition) {
    if constexpr (requires { condition.values; }) Detach(condition.values);
  });
}

struct StepDetacher {
  void operator()(Access::SelectArguments& step) const { Each(step.source, step.options); }
  void operator()(Access::QuantileArguments& step) const { Each(step.samples, step.options); }
  void operator()(Access::ScanArguments& step) const { Each(step.input, step.options); }
  void operator()(Access::HistogramArguments& step) const { Each(step.samples, step.axes); }
  void operator()(Access::MemcpyArguments& step) const {
    Each(step.source, step.selection, step.options);
  }
  void operator()(Access::FillArguments& step) const { Each(step.samples); }

  static void Each(auto&... arguments) { (Detach(arguments), ...); }
};

}  // namespace

bool IsOnServer(const Operand& operand) {
  return Access::As<Array>(operand) != nullptr || Access::As<SharedArray>(operand) != nullptr;
}

OperandSize Measure(const Operand& operand) {
  const auto of = [](ElementType type, const Shape& shape) {
    return OperandSize{CountOf(shape), CountOf(shape) * SizeOf(type), shape.empty() ? 1 : shape[0]};
  };
  if (const auto* array = Access::As<Array>(operand)) return of(array->type(), array->shape());
  if (const auto* shared = Access::As<SharedArray>(operand))
    return of(shared->type(), shared->shape());
  const std::optional<Reader> reader = Access::ReaderOf(operand).value_or(std::nullopt);
  return reader ? of(reader->type, reader->shape) : OperandSize();
}

void Detach(Operand& operand) {
  if (!Access::Borrows(operand)) return;
  const std::optional<Reader> reader = Access::ReaderOf(operand).value_or(std::nullopt);
  if (!reader) return;  // The call will refuse it, without reading it.
  const bool is_reader = Access::As<Reader>(operand) != nullptr;
  if (is_reader && BytesOf(*reader) > kMostCopiedReaderBytes) return;
  std::string bytes(BytesOf(*reader), '\0');
  if (const absl::Status status = reader->read(0, std::as_writable_bytes(std::span(bytes)));
      status.ok()) {
    operand = HostArray(reader->type, reader->shape, std::move(bytes));
  } else {
    operand =
        Reader{reader->type, reader->shape, [status](auto...) { return absl::Status(status); }};
  }
}

void Detach(ScanOptions& options) { DetachEach({&options.offsets, &options.keys}); }

void Detach(Samples& samples) {
  for (Operand* axis : AxesOf(samples)) Detach(*axis);
  DetachColumns(samples);
  if (samples.segments) DetachEach({&samples.segments->offsets});
}

void Detach(Axes& axes) {
  for (Bins* bins : AxesOf(axes)) DetachEach({&bins->range_of, &bins->edges});
}

void Detach(CopySelection& selection) {
  if (auto* ranges = std::get_if<ByteRanges>(&selection.kind)) {
    Detach(ranges->source_offsets);
    Detach(ranges->sizes);
  } else if (auto* rows = std::get_if<RaggedRows>(&selection.kind)) {
    Detach(rows->offsets);
    Detach(rows->indices);
  } else if (auto* items = std::get_if<Items>(&selection.kind)) {
    DetachEach({&items->indices, &items->destination_indices});
  }
}

void Detach(MemcpyOptions& options) {
  DetachEach({&options.destination_offsets, &options.destination});
}

void Detach(SelectSource& source) {
  if (auto* input = std::get_if<Operand>(&source)) Detach(*input);
}

void Detach(SelectOptions& options) { DetachColumns(options); }

void Detach(QuantileOptions& options) { DetachColumns(options); }

void Detach(Run& run) {
  for (auto& step : Access::StepsOf(run)) std::visit(StepDetacher(), step);
}

}  // namespace primd::internal
