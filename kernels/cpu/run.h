// The operations on the host's cores. Small problems run on the calling thread, and large ones on
// every core. The number of cores never changes a result.
#pragma once

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/extent.h"
#include "kernels/histogram.h"
#include "kernels/memcpy.h"
#include "kernels/problem.h"
#include "kernels/scan.h"
#include "kernels/segment_totals.h"
#include "kernels/segments.h"

namespace primd::kernels::cpu {

void Run(const Problem<ScanSpec>& problem);
void Run(const Problem<ColumnScanSpec>& problem);
void Run(const Problem<SegmentTotalsSpec>& problem);
void Run(const Problem<ConvertSpec>& problem);
void Run(const Problem<HistogramSpec>& problem);
void Run(const Problem<ExtentSpec>& problem);
void Run(const Problem<MergeSpec>& problem);
void Run(const Problem<OffsetCheckSpec>& problem);
void Run(const Problem<MemcpySpec>& problem);
void Run(const Problem<MeasureSpec>& problem);
void Run(const Problem<CopySpec>& problem);

}  // namespace primd::kernels::cpu
