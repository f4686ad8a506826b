#pragma once

#include <optional>

#include "kernels/histogram/axis.h"
#include "kernels/histogram/edges.h"

namespace primd::kernels {

// The axis for a rule's edges, from bounds on their rounding, in a time that does not grow with
// them. An EdgesSpec writes its table. The edges are then sure to be finite and distinct.
//
// Nothing if the bounds do not show that, or if the edges are so few that an AxisBuilder is
// quicker.
std::optional<Axis> RuledAxis(const EdgeRule& rule, ElementType sample_type, bool open_end);

}  // namespace primd::kernels
