#pragma once

#include "server/ops/histogram/histogram.h"

namespace primd::test {

inline plan::Histogram::Arguments OneAxis(const plan::Operand& samples, const plan::Bins& bins) {
  return {{.axes = {samples}}, {bins}};
}

}  // namespace primd::test
