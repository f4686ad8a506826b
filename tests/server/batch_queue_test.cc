#include "server/engine/batch_queue.h"

#include <gmock/gmock.h>

#include "tests/server/test_job.h"

namespace primd::test {
namespace {

using kernels::ScanOp;
using testing::ElementsAre;

TEST(BatchQueue, FusesWhatNeedsTheOldestJobsKernelWhateverItsLength) {
  TestJob max1("a", ScanOp::kMax);
  TestJob min1("b", ScanOp::kMin);
  TestJob max2("longer", ScanOp::kMax);
  engine::BatchQueue queue({});
  for (TestJob* job : {&max1, &min1, &max2}) queue.Push(*job);

  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&max1, &max2));
  EXPECT_EQ(queue.size(), 1);
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&min1));
  EXPECT_TRUE(queue.empty());
}

TEST(BatchQueue, ABusyKernelDoesNotStarveAnother) {
  std::array<TestJob, 3> busy;
  TestJob other("b", ScanOp::kMin);
  engine::BatchQueue queue({.jobs = 2});
  for (TestJob* job : {&busy[0], &other, &busy[1], &busy[2]}) queue.Push(*job);

  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&busy[0], &busy[1]));
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&other));
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&busy[2]));
}

TEST(BatchQueue, ABatchFitsTheSlabUnlessOneJobAloneDoesNot) {
  std::array<TestJob, 4> small;  // Each takes two padded buffers.
  TestJob huge(std::string(1000, 'x'));
  engine::BatchQueue queue({.bytes = 4 * engine::kBufferAlignment});
  for (TestJob* job : {&small[0], &small[1], &small[2], &huge, &small[3]}) queue.Push(*job);

  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&small[0], &small[1]));
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&small[2]));
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&huge));
  EXPECT_THAT(queue.TakeBatch(), ElementsAre(&small[3]));
}

}  // namespace
}  // namespace primd::test
