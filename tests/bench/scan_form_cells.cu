// The scan's other forms, which have no peer. Each input is made from the output that it must give:
// small random numbers, which every type holds exactly.

#include <cstdint>
#include <string>

#include "kernels/core/convert.h"
#include "kernels/scan/spec.h"
#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {
namespace {

using kernels::Convert;
using kernels::ScanCuts;
using kernels::ScanOp;

constexpr uint64_t kCount = uint64_t{1} << kLogSizes.back();

struct Form {
  ScanOp op = ScanOp::kSum;
  bool reverse = false;
  bool skip_nan = false;
  uint64_t input_skew = 0;  // Elements by which a buffer misses alignment.
  uint64_t output_skew = 0;
  ScanCuts::Kind cuts = ScanCuts::kNone;
  uint64_t length = kCount;  // Of a segment.
  uint64_t columns = 1;

  constexpr float Output(uint64_t i) const {
    const uint64_t draw = RandomBits(i) % 8;
    return static_cast<float>(op == ScanOp::kSum ? draw : 1 << draw);
  }
  constexpr float Input(uint64_t i) const {
    if (i / columns % length == (reverse ? length - 1 : 0)) return Output(i);
    const float before = Output(reverse ? i + columns : i - columns);
    return op == ScanOp::kSum ? Output(i) - before : Output(i) / before;
  }
};

template <typename In, typename Out = In>
void RunCell(const Harness& harness, const std::string& label, const Form form, Floor floor = {}) {
  const kernels::ScanRule rule{.input_type = kernels::TypeOf<In>(),
                               .output_type = kernels::TypeOf<Out>(),
                               .op = form.op,
                               .reverse = form.reverse,
                               .skip_nan = form.skip_nan};
  const std::string name = std::string("scan/form/") + NameOf(rule.input_type) + "/" + label;
  if (!harness.report.Wants(name)) return;

  const kernels::Slabs slabs{1, kCount / form.columns, form.columns};
  const uint64_t count = slabs.Items();
  const DeviceArray<In> inputs(count + form.input_skew);
  const DeviceArray<Out> outputs(count + form.output_skew);
  const DeviceArray<int32_t> keys(count);
  In* input = inputs.data() + form.input_skew;
  Out* output = outputs.data() + form.output_skew;
  ForEachOnDevice(count, [=, key = keys.data()] __device__(uint64_t i) {
    input[i] = Convert<In>(form.Input(i));
    key[i] = static_cast<int32_t>(i / form.length);
  });

  const auto time = [&](const auto& launch, uint64_t bytes) {
    harness.TimeAlone(name, bytes, harness.copy_rate, floor, launch);
  };
  const auto is_right = [=] __device__(uint64_t i) {
    return Convert<float>(output[i]) == form.Output(i);
  };
  if (form.columns > 1) {
    const kernels::ColumnScanSpec spec{slabs, rule};
    const auto ours = harness.WithScratch<kernels::ColumnScanSpec>({spec, {input, output}});
    ours();
    MustAgree(name, count, is_right);
    return time(ours, spec.MovedBytes());
  }
  const uint64_t cuts = form.cuts == ScanCuts::kKeys ? count : form.length;
  const kernels::ScanSpec spec{count, rule, {form.cuts, kernels::ElementType::kI32, cuts}};
  const auto ours = harness.WithScratch<kernels::ScanSpec>({spec, {input, output, keys.data()}});
  ours();
  MustAgree(name, count, is_right);
  time(ours, spec.MovedBytes());
}

}  // namespace

void RunScanFormCells(const Harness& harness) {
  RunCell<int32_t>(harness, "reverse", {.reverse = true});
  RunCell<float>(harness, "skip-nan", {.skip_nan = true});
  RunCell<int32_t>(harness, "unaligned-input", {.input_skew = 1});
  RunCell<int32_t>(harness, "unaligned-output", {.output_skew = 1});
  RunCell<int8_t>(harness, "unaligned-both", {.input_skew = 1, .output_skew = 3},
                  {.of_limit = 0.6});
  RunCell<int8_t, int64_t>(harness, "to-i64", {});
  RunCell<int32_t, int64_t>(harness, "to-i64", {});
  RunCell<float, double>(harness, "to-f64", {}, {.of_limit = 0.6});
  RunCell<kernels::Float16>(harness, "sum", {});
  RunCell<float>(harness, "product", {.op = ScanOp::kProduct});
  RunCell<double>(harness, "product", {.op = ScanOp::kProduct});
  RunCell<int32_t>(harness, "keys-of-16", {.cuts = ScanCuts::kKeys, .length = 16});
  RunCell<float>(harness, "rows-of-1000", {.cuts = ScanCuts::kRows, .length = 1000});
  RunCell<double>(harness, "rows-of-1000", {.cuts = ScanCuts::kRows, .length = 1000});
  RunCell<int8_t>(harness, "rows-of-1000", {.cuts = ScanCuts::kRows, .length = 1000});
  RunCell<float>(harness, "3-columns", {.columns = 3}, {.of_limit = 0.6});
  RunCell<int32_t, int64_t>(harness, "16-columns-to-i64", {.columns = 16});
  RunCell<float>(harness, "16384-columns", {.columns = 1 << 14});
  RunCell<float>(harness, "1048576-columns", {.columns = 1 << 20});
}

}  // namespace primd::bench
