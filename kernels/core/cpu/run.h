// The operations on the host's cores. Small problems run on the calling thread, and large ones on
// every core. The number of cores never changes a result.
#pragma once

#include "kernels/core/problem.h"

namespace primd::kernels::cpu {

// Each operation's cpu/ folder defines it for its specs.
template <typename Spec>
void Run(const Problem<Spec>& problem);

}  // namespace primd::kernels::cpu
