#pragma once

#include <optional>
#include <vector>

#include "tests/conformance/conformance.h"
#include "tests/support/histograms.h"
#include "tests/support/reference_histogram.h"

namespace primd::test {

class HistogramFixture : public Conformance {
 protected:
  using Arguments = plan::Histogram::Arguments;
  using Bound = kernels::Condition::Bound;

  struct Answer {
    Numbers counters;  // In the order of ReferenceHistogram.
    std::vector<ReferenceAxis> axes;
  };

  static Arguments Even(Type type, const Numbers& samples, uint64_t bins,
                        std::optional<plan::BinRange> range = std::nullopt) {
    return OneAxis(MakeOperand(type, samples), {bins, range});
  }

  // Runs them fused. With `resident`, every operand is first put into an array.
  std::vector<Answer> Answers(const std::vector<Arguments>& batch, bool resident = false);
  Numbers Counts(const Arguments& histogram) { return Answers({histogram})[0].counters; }
  Numbers Edges(const Arguments& histogram) { return Answers({histogram})[0].axes[0].edges; }

  // Each must agree with a search of the edges that it returns. Weights must add up exactly.
  std::vector<Answer> ExpectRight(const std::vector<Arguments>& batch, bool resident = false);

  // Whole numbers from `least` to `most`, or the nearest that the type has.
  plan::Operand RandomWhole(Type type, size_t count, int64_t least, int64_t most);
  Type RandomType() { return kernels::kElementTypes[random_() % kernels::kElementTypes.size()]; }
  bool OneIn(uint64_t chances) { return random_() % chances == 0; }
  // Whole numbers from -20 to 120, and NaN.
  plan::Operand RandomSamples(size_t count, std::optional<Type> type = std::nullopt);
  std::optional<Bound> RandomBound(long double value);
  // Of up to 2^depth conditions on such samples.
  plan::Filter RandomFilter(size_t items, int depth);
  void MakeResident(plan::Filter& filter);

 private:
  void MakeResident(Arguments& histogram);
};

}  // namespace primd::test
