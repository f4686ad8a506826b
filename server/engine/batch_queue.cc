#include "server/engine/batch_queue.h"

#include <algorithm>

namespace primd::engine {
namespace {

// What a step takes of a batch: its room in the slab or, if that is more, its work.
uint64_t BatchBytes(const plan::Step& step) {
  uint64_t room = 0;
  for (const kernels::BufferUse& use : step.Buffers()) {
    room += kernels::RoundUp(use.bytes, kBufferAlignment);
  }
  return std::max(room, step.MovedBytes());
}

}  // namespace

void BatchQueue::Push(Job& job) {
  const plan::Step& step = job.plan().step;
  by_kernel_[step.Kernel()].push_back({&job, arrivals_++, BatchBytes(step)});
  ++size_;
}

std::vector<Job*> BatchQueue::TakeBatch() {
  const auto oldest = std::ranges::min_element(
      by_kernel_, {}, [](const auto& kernel) { return kernel.second.front().arrival; });
  std::deque<Entry>& line = oldest->second;

  std::vector<Job*> batch;
  uint64_t bytes = 0;
  do {
    batch.push_back(line.front().job);
    bytes += line.front().bytes;
    line.pop_front();
  } while (!line.empty() && batch.size() < limits_.jobs &&
           bytes + line.front().bytes <= limits_.bytes);

  if (line.empty()) by_kernel_.erase(oldest);
  size_ -= batch.size();
  return batch;
}

}  // namespace primd::engine
