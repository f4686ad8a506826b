#include "server/engine/batch_queue.h"

#include <gmock/gmock.h>

#include <vector>

namespace primd::test {
namespace {

using kernels::ScanOp;
using testing::ElementsAre;

plan::Step Scan(ScanOp op, uint64_t bytes = 1) {
  return {kernels::ScanSpec{bytes, {kernels::ElementType::kU8, kernels::ElementType::kU8, op}}};
}

// The batches that the chains make, as their positions.
std::vector<std::vector<int>> Batches(const std::vector<plan::Chain>& chains,
                                      engine::BatchLimits limits = {}) {
  engine::BatchQueue queue(limits);
  for (const plan::Chain& chain : chains) queue.Push({nullptr, &chain});
  std::vector<std::vector<int>> batches;
  while (!queue.empty()) {
    batches.emplace_back();
    for (const engine::Turn& turn : queue.TakeBatch())
      batches.back().push_back(static_cast<int>(turn.chain - chains.data()));
  }
  EXPECT_EQ(queue.size(), 0);
  return batches;
}

TEST(BatchQueue, FusesWhatNeedsTheOldestChainsKernelsWhateverItsLength) {
  const plan::Step max = Scan(ScanOp::kMax);
  const plan::Step min = Scan(ScanOp::kMin);
  EXPECT_THAT(Batches({{max}, {max, min}, {min}, {Scan(ScanOp::kMax, 999)}, {max, min}}),
              ElementsAre(ElementsAre(0, 3), ElementsAre(1, 4), ElementsAre(2)));
}

TEST(BatchQueue, ABusyKernelDoesNotStarveAnother) {
  const plan::Chain busy = {Scan(ScanOp::kMax)};
  EXPECT_THAT(Batches({busy, {Scan(ScanOp::kMin)}, busy, busy}, {.jobs = 2}),
              ElementsAre(ElementsAre(0, 2), ElementsAre(1), ElementsAre(3)));
}

TEST(BatchQueue, ABatchFitsTheSlabUnlessOneChainAloneDoesNot) {
  const plan::Chain small = {Scan(ScanOp::kMax)};  // It takes two padded buffers.
  EXPECT_THAT(Batches({small, small, small, {Scan(ScanOp::kMax, 1000)}, small},
                      {.bytes = 4 * plan::kBufferAlignment}),
              ElementsAre(ElementsAre(0, 1), ElementsAre(2), ElementsAre(3), ElementsAre(4)));
}

}  // namespace
}  // namespace primd::test
